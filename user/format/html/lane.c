// One row of a process's timeline, in bounded memory.
#include "format/html/lane.h"

#define NARROWEST_BIN_US INT64_C(1000)

// In one lane.
#define MAX_MARKS 20000
#define MIN_MARKS 4
#define MAX_BINS 2000
#define MAX_DETAILS 200
// In all lanes.
#define ALL_MARKS_AND_BINS 80000
#define ALL_DETAIL_BYTES 4000000

struct allowance allowance_initial(void)
{
    return (struct allowance){.marks = MAX_MARKS, .details = MAX_DETAILS};
}

bool allowance_shrink(struct allowance *allowance)
{
    if (allowance->used_marks_and_bins > ALL_MARKS_AND_BINS && allowance->marks > MIN_MARKS)
        allowance->marks = allowance->marks * 7 / 8;
    else if (allowance->used_detail_bytes > ALL_DETAIL_BYTES && allowance->details > 1)
        allowance->details = allowance->details * 7 / 8;
    else
        return false;
    return true;
}

static int64_t bin_width_us(const struct lane *lane)
{
    return NARROWEST_BIN_US << lane->bin_doublings;
}

static void merge(struct bin *into, const struct bin *bin)
{
    into->count += bin->count;
    into->total_ns = add_saturating(into->total_ns, bin->total_ns);
    if (bin->max_ns > into->max_ns) {
        into->max_ns = bin->max_ns;
        into->verdict = bin->verdict;
    }
}

static void add_to_bin(struct lane *lane, struct allowance *allowance, struct mark mark)
{
    struct bin bin = {mark.time_us / bin_width_us(lane), 1, mark.ns, mark.ns, mark.verdict};
    size_t low = 0;
    for (size_t high = lane->bin_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (lane->bins[middle].number < bin.number)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < lane->bin_count && lane->bins[low].number == bin.number) {
        merge(&lane->bins[low], &bin);
        return;
    }
    lane->bins = must(reallocarray(lane->bins, lane->bin_count + 1, sizeof(bin)));
    memmove(&lane->bins[low + 1], &lane->bins[low], (lane->bin_count++ - low) * sizeof(bin));
    lane->bins[low] = bin;
    allowance->used_marks_and_bins++;
}

static void widen_bins(struct lane *lane, struct allowance *allowance)
{
    size_t count = 0;
    for (size_t i = 0; i < lane->bin_count; i++) {
        struct bin bin = lane->bins[i];
        bin.number /= 2;
        if (count && lane->bins[count - 1].number == bin.number)
            merge(&lane->bins[count - 1], &bin);
        else
            lane->bins[count++] = bin;
    }
    allowance->used_marks_and_bins -= lane->bin_count - count;
    lane->bin_count = count;
    lane->bin_doublings++;
}

static void drop_detail(struct lane *lane, struct allowance *allowance)
{
    struct excerpt *excerpt = longest_take_shortest(&lane->details).excerpt;
    allowance->used_detail_bytes -= excerpt->json_bytes;
    excerpt_free(excerpt);
}

static size_t detail_limit(const struct allowance *allowance)
{
    return MIN(allowance->details, allowance->marks);
}

void lane_trim(struct lane *lane, struct allowance *allowance)
{
    while (lane->details.count > detail_limit(allowance))
        drop_detail(lane, allowance);
    for (; lane->marks.count > allowance->marks; allowance->used_marks_and_bins--)
        add_to_bin(lane, allowance, longest_take_shortest(&lane->marks));
    while (lane->bin_count > MIN(allowance->marks, MAX_BINS))
        widen_bins(lane, allowance);
}

void lane_add(struct lane *lane, struct allowance *allowance, struct mark mark, const struct record *record)
{
    lane->count++;
    lane->max_ns = MAX(lane->max_ns, mark.ns);
    if (longest_admits(&lane->marks, mark.ns, allowance->marks)) {
        longest_add(&lane->marks, mark);
        allowance->used_marks_and_bins++;
    } else {
        add_to_bin(lane, allowance, mark);
    }
    if (record && longest_admits(&lane->details, mark.ns, detail_limit(allowance))) {
        mark.excerpt = excerpt_new(record);
        longest_add(&lane->details, mark);
        allowance->used_detail_bytes += mark.excerpt->json_bytes;
    }
    lane_trim(lane, allowance);
}

void lane_clear(struct lane *lane, struct allowance *allowance)
{
    for (size_t i = 0; i < lane->details.count; i++)
        allowance->used_detail_bytes -= lane->details.marks[i].excerpt->json_bytes;
    allowance->used_marks_and_bins -= lane->marks.count + lane->bin_count;
    longest_clear(&lane->details);
    longest_clear(&lane->marks);
    free(lane->bins);
    *lane = (struct lane){0};
}

static void append_row(json_t *rows, int64_t a, int64_t b, int64_t c, int64_t d, int64_t e)
{
    json_array_append_new(rows, json_pack("[IIIII]", (json_int_t)a, (json_int_t)b, (json_int_t)c,
                                          (json_int_t)d, (json_int_t)e));
}

json_t *lane_to_json(const struct lane *lane, int64_t origin_us)
{
    json_t *marks = json_array(), *bins = json_array();
    for (size_t i = 0; i < lane->marks.count; i++) {
        const struct mark *mark = &lane->marks.marks[i];
        append_row(marks, mark->time_us - origin_us, mark->ns, mark->verdict, mark->title, mark->kind);
    }
    for (size_t i = 0; i < lane->bin_count; i++) {
        const struct bin *bin = &lane->bins[i];
        append_row(bins, bin->number * bin_width_us(lane) - origin_us, bin->max_ns, bin->verdict, bin->count,
                   bin->total_ns);
    }
    return json_pack("{sososI}", "marks", marks, "bins", bins, "bin_us", (json_int_t)bin_width_us(lane));
}
