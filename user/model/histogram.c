// Durations in bounded memory, with percentiles within 1%.
#include "model/histogram.h"

#define CELL_BITS 6
#define CELLS (1 << CELL_BITS)

struct histogram_row {
    int64_t count;
    int64_t cells[CELLS];
};

int histogram_power(int64_t ns)
{
    return ns <= 1 ? 0 : MIN(64 - __builtin_clzll(ns - 1), HISTOGRAM_POWERS - 1);
}

static int64_t row_floor_ns(int power)
{
    return (INT64_C(1) << power) / 2;
}

static int64_t cell_width_ns(int power)
{
    return MAX(row_floor_ns(power) / CELLS, 1);
}

void histogram_add(struct histogram *histogram, int64_t ns)
{
    int power = histogram_power(ns);
    if (!histogram->rows[power])
        histogram->rows[power] = allocate_zeroed(sizeof(struct histogram_row));
    int64_t cell = MAX(ns - row_floor_ns(power) - 1, 0) / cell_width_ns(power);
    histogram->rows[power]->cells[MIN(cell, CELLS - 1)]++;
    histogram->rows[power]->count++;
    histogram->min_ns = histogram->count ? MIN(histogram->min_ns, ns) : ns;
    histogram->max_ns = MAX(histogram->max_ns, ns);
    histogram->total_ns = add_saturating(histogram->total_ns, ns);
    histogram->count++;
}

void histogram_clear(struct histogram *histogram)
{
    for (int power = 0; power < HISTOGRAM_POWERS; power++)
        free(histogram->rows[power]);
    *histogram = (struct histogram){0};
}

optional histogram_percentile(const struct histogram *histogram, int per_thousand)
{
    if (!histogram->count)
        return (optional){0};
    int64_t rank = (histogram->count * per_thousand + 999) / 1000;
    if (rank == histogram->count)
        return known(histogram->max_ns);
    for (int power = 0; power < HISTOGRAM_POWERS; power++) {
        for (int cell = 0; histogram->rows[power] && cell < CELLS; cell++) {
            rank -= histogram->rows[power]->cells[cell];
            if (rank > 0)
                continue;
            int64_t middle_ns =
                row_floor_ns(power) + cell * cell_width_ns(power) + (cell_width_ns(power) + 1) / 2;
            return known(MIN(MAX(middle_ns, histogram->min_ns), histogram->max_ns));
        }
    }
    return known(histogram->max_ns);
}

void histogram_set_percentiles(const struct histogram *histogram, struct summary *summary)
{
    summary->p50_ns = histogram_percentile(histogram, 500);
    summary->p99_ns = histogram_percentile(histogram, 990);
    summary->p999_ns = histogram_percentile(histogram, 999);
}

bucket_list histogram_buckets_of(const int64_t counts[HISTOGRAM_POWERS], struct arena *arena)
{
    bucket_list buckets = {0};
    for (int power = 0; power < HISTOGRAM_POWERS; power++)
        if (counts[power])
            *list_append(arena, &buckets) = (struct bucket){known(INT64_C(1) << power), known(counts[power])};
    return buckets;
}

bucket_list histogram_buckets(const struct histogram *histogram, struct arena *arena)
{
    int64_t counts[HISTOGRAM_POWERS];
    for (int power = 0; power < HISTOGRAM_POWERS; power++)
        counts[power] = histogram->rows[power] ? histogram->rows[power]->count : 0;
    return histogram_buckets_of(counts, arena);
}

void histogram_count_buckets(int64_t counts[HISTOGRAM_POWERS], const bucket_list *buckets)
{
    list_for_each (bucket, buckets) {
        int64_t *count = &counts[histogram_power(bucket->le_ns.value)];
        *count = add_saturating(*count, bucket->count.value);
    }
}
