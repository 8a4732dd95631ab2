// What one process's collections say about its heap: that it is filling, full, or slowly growing.
#include "findings/heap.h"

#include "findings/recent.h"

// It is filling while each such time brings a new record, at a pace that would soon reach the limit.
#define FILLING_US (2 * US_PER_S)
#define SOON_US (10 * US_PER_S)

// Of the heap. Cycles that free this much are short of CPU, not of garbage.
#define ROOMY 0.2

#define TREND_PERIOD_US (30 * US_PER_S) // each further scale has periods 8 times as long
#define LEAST_TREND_US (600 * US_PER_S)
#define FURTHEST_LIMIT_US (US_PER_S * 3600 * 24 * 7)

static bool is_at_least(double part, double fraction, double whole)
{
    return part >= fraction * whole;
}

static bool is_near_limit(const struct heap *heap, int64_t bytes, double fraction)
{
    return heap->limit_bytes.known && is_at_least((double)bytes, fraction, (double)heap->limit_bytes.value);
}

static void note_rise(struct heap *heap, int64_t bytes, int64_t now_us)
{
    int64_t scale = heap->limit_bytes.known ? heap->limit_bytes.value : heap->most_bytes;
    if (heap->most_bytes && bytes - heap->most_bytes <= scale / 200)
        return;
    if (!heap->most_bytes || now_us - heap->rise_to_us > FILLING_US) {
        heap->rise_from_bytes = bytes;
        heap->rise_from_us = now_us;
    }
    heap->most_bytes = bytes;
    heap->rise_to_us = now_us;
    double risen = (double)(bytes - heap->rise_from_bytes);
    double to_go = (double)(heap->limit_bytes.known ? heap->limit_bytes.value - bytes : bytes);
    if (risen > 0 && risen * SOON_US >= to_go * (double)(now_us - heap->rise_from_us))
        heap->filling_until_us = now_us + FILLING_US;
}

static double mean_freed_bytes(const struct heap *heap, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)heap->sweeps[i].freed_bytes;
    return sum / (double)count;
}

// Threads allocate during a cycle, so a heap can look full after it while it still frees less each time.
static void note_shrinking_gains(struct heap *heap)
{
    const struct sweep *latest = heap->sweeps;
    int64_t freed_bytes = (int64_t)(mean_freed_bytes(heap, heap->sweep_count) * 0.999);
    bool is_high = is_at_least((double)latest->after_bytes.value, 0.7,
                               (double)MAX(heap->limit_bytes.value, heap->most_bytes));
    if (!is_high || is_at_least((double)freed_bytes, 0.97, (double)heap->least_freed_bytes)) {
        heap->least_freed_bytes = is_high && heap->least_freed_bytes ? heap->least_freed_bytes : freed_bytes;
        return;
    }
    heap->least_freed_bytes = freed_bytes;
    heap->filling_until_us = latest->to_us + FILLING_US;
}

static bool free_less_than(const struct heap *heap, size_t count, double fraction)
{
    return !is_at_least(mean_freed_bytes(heap, count), fraction,
                        (double)MAX(heap->sweeps->before_bytes.value, heap->sweeps->after_bytes.value));
}

// Threads' counters are read when a cycle is reported, so the first of a batch has the allocation of them
// all.
static void carry_forward(struct heap *heap, struct sweep *sweep)
{
    int64_t bytes = sweep->freed_bytes ? sweep->freed_bytes : heap->freed_ahead_bytes;
    sweep->freed_bytes = MIN(bytes, MAX(heap->limit_bytes.value, 0));
    heap->freed_ahead_bytes = bytes - sweep->freed_bytes;
}

static void note_sweep(struct heap *heap, const struct event *event, const struct collection *gc)
{
    struct sweep sweep = {.from_us = event->from_us,
                          .to_us = event->to_us,
                          .ns = event->ns,
                          .is_concurrent = event->sort == SORT_CYCLE,
                          .is_exact =
                              event->sort == SORT_PAUSE && !vocabulary_finishes_cycle(&event->record->pause),
                          .is_out_of_space = vocabulary_is_out_of_space(event->cause),
                          .before_bytes = gc->heap_before_bytes,
                          .after_bytes = gc->heap_after_bytes};
    int64_t had_bytes = gc->heap_before_bytes.value;
    if (sweep.is_concurrent && heap->sweep_count)
        had_bytes =
            MAX(had_bytes, add_saturating(heap->sweeps->after_bytes.value, gc->allocated_bytes.value));
    sweep.freed_bytes = MAX(had_bytes - sweep.after_bytes.value, 0);
    if (sweep.is_concurrent && heap->limit_bytes.known)
        carry_forward(heap, &sweep);
    memmove(heap->sweeps + 1, heap->sweeps, (HEAP_LATEST - 1) * sizeof(sweep));
    heap->sweeps[0] = sweep;
    heap->sweep_count = MIN(heap->sweep_count + 1, HEAP_LATEST);
    heap->sweeps_in_a_row++;
    heap->has_just_swept = true;
    heap->sweeps_concurrently |= sweep.is_concurrent;
    if (sweep.after_bytes.known)
        note_shrinking_gains(heap);
}

// One young cycle can show what an old one has freed. Other cycles' gains are known only on average.
static void note_room(struct heap *heap, const struct event *event, const struct collection *gc)
{
    bool is_young = text_equals(gc->generation, KIND_YOUNG) || text_equals(event->kind, KIND_YOUNG);
    heap->has_young_cycles |= is_young && event->sort == SORT_CYCLE;
    int64_t freed_bytes = gc->heap_before_bytes.value - gc->heap_after_bytes.value;
    if (is_young && heap->has_just_swept)
        freed_bytes = heap->sweeps->freed_bytes;
    if (!heap->first_bytes.known || is_near_limit(heap, freed_bytes, ROOMY) ||
        (heap->has_just_swept && !free_less_than(heap, heap->sweep_count, ROOMY))) {
        heap->roomy_us = event->from_us;
        heap->whole_sweeps = 0;
    } else if (!is_young && !text_equals(event->kind, KIND_MIXED) && event->from_us > heap->roomy_us) {
        heap->whole_sweeps = MIN(heap->whole_sweeps + 1, HEAP_LATEST);
    }
}

static void note_floor(struct floors scales[TREND_SCALES], struct floor point)
{
    for (int scale = 0; scale < TREND_SCALES; scale++) {
        struct floors *floors = &scales[scale];
        int64_t period_us = TREND_PERIOD_US << 3 * scale;
        floors->is_new = !floors->count ||
                         point.time_us / period_us > floors->points[floors->count - 1].time_us / period_us;
        if (floors->is_new && floors->count == TREND_POINTS)
            memmove(floors->points, floors->points + 1, --floors->count * sizeof(point));
        floors->count += floors->is_new;
        if (floors->is_new || point.bytes < floors->points[floors->count - 1].bytes)
            floors->points[floors->count - 1] = point;
    }
}

void heap_note(struct heap *heap, const struct event *event)
{
    heap->has_just_swept = heap->live->is_new = heap->used->is_new = false;
    if (event->sort == SORT_MEMORY_WAIT)
        heap->waited_for_us = event->to_us;
    if (!event->is_collection)
        return;
    bool is_cycle = event->sort == SORT_CYCLE, is_full = text_equals(event->kind, KIND_FULL);
    struct collection used = is_cycle ? event->record->cycle.gc : event->record->pause.gc, *gc = &used;
    used.heap_after_bytes.value -= MIN(MAX(used.fragmented_bytes.value, 0), used.heap_after_bytes.value);
    // The other cycles only mark, and the collections that follow them show what they found.
    bool cycle_frees = is_cycle && gc->allocated_bytes.known && gc->heap_after_bytes.known;
    bool reaches_old = is_cycle ? !text_equals(gc->generation, KIND_YOUNG)
                                : is_full || text_equals(event->kind, KIND_MIXED) || heap->follows_cycle;
    heap->follows_cycle = is_cycle && !cycle_frees;
    if (heap->follows_cycle)
        return;
    enum origin origin = event->meaning.origin;
    bool is_for_room =
        origin == ORIGIN_ALLOCATION || (origin == ORIGIN_LARGE_OBJECT && gc->heap_after_bytes.known);
    // Far from the limit such a heap just grows, however little they free.
    if (vocabulary_is_by_budget(event->cause) && heap->limit_bytes.known && gc->heap_after_bytes.known)
        is_for_room &= is_near_limit(heap, gc->heap_after_bytes.value, 0.25);
    // What a cycle of the old generation frees shows in the young ones that run beside it.
    bool overlaps = is_cycle && heap->sweeps->is_concurrent && event->from_us < heap->sweeps->from_us;
    if (is_for_room && (is_full || is_cycle) && !overlaps)
        note_sweep(heap, event, gc);
    else
        heap->sweeps_in_a_row = 0;
    if (!gc->heap_after_bytes.known)
        return;
    note_room(heap, event, gc);
    struct floor point = {event->to_us, gc->heap_after_bytes.value};
    heap->first_bytes = heap->first_bytes.known ? heap->first_bytes : gc->heap_after_bytes;
    heap->latest_bytes = gc->heap_after_bytes;
    note_rise(heap, point.bytes, point.time_us);
    // Then it was only garbage that was piling up.
    if (reaches_old && !heap->sweeps_concurrently &&
        !is_at_least((double)point.bytes, 0.5, (double)heap->most_bytes))
        heap->filling_until_us = MIN(heap->filling_until_us, point.time_us);
    note_floor(heap->used, point);
    if (reaches_old)
        note_floor(heap->live, point);
}

// Whether the latest sweeps took this much of the time since the first of them began.
static bool follow_one_another(const struct heap *heap, size_t count, double share)
{
    if (heap->sweep_count < count)
        return false;
    double ns = 0;
    for (size_t i = 0; i < count; i++)
        ns += (double)heap->sweeps[i].ns;
    return is_at_least(ns, share,
                       (double)(heap->sweeps->to_us - heap->sweeps[count - 1].from_us) * NS_PER_US);
}

// With no limit to go by, a heap that has stopped getting larger is taken to be at it.
static bool are_all_near_limit(const struct heap *heap, size_t count, double fraction)
{
    int64_t limit_bytes = heap->limit_bytes.value;
    if (!heap->limit_bytes.known) {
        for (size_t i = 0; i < count; i++)
            limit_bytes = MAX(limit_bytes, heap->sweeps[i].before_bytes.value);
        if (!is_at_least((double)heap->sweeps[count - 1].before_bytes.value, 0.95, (double)limit_bytes))
            return false;
    }
    for (size_t i = 0; i < count; i++)
        if (!heap->sweeps[i].after_bytes.known ||
            !is_at_least((double)heap->sweeps[i].after_bytes.value, fraction, (double)limit_bytes))
            return false;
    return true;
}

// A collector's last try before it gives up follows at once on another, and finds nothing more.
static bool is_last_try(const struct heap *heap)
{
    const struct sweep *latest = heap->sweeps, *before = latest + 1;
    return heap->sweeps_in_a_row >= 2 && before->is_exact && follow_one_another(heap, 2, 0.9) &&
           free_less_than(heap, 1, 0.02) && before->after_bytes.known &&
           is_at_least((double)before->after_bytes.value, 0.99, (double)latest->before_bytes.value);
}

// A collector may keep much of the heap in reserve, or be asked for more than is left.
static bool leave_threads_waiting(const struct heap *heap, size_t count)
{
    return follow_one_another(heap, count, 0.5) && free_less_than(heap, count, 0.02) &&
           heap->waited_for_us > heap->sweeps[count - 1].from_us;
}

// Young cycles are futile too while old garbage waits its turn, and one old cycle misses what died during it.
static size_t futile_cycles(const struct heap *heap)
{
    if (heap->whole_sweeps < (heap->has_young_cycles ? 2 : 1))
        return 0;
    if (leave_threads_waiting(heap, 3))
        return 3;
    return follow_one_another(heap, 4, 0.5) && are_all_near_limit(heap, 4, 0.7) ? 4 : 0;
}

size_t heap_futile_sweeps(const struct heap *heap)
{
    const struct sweep *latest = heap->sweeps;
    if (!heap->has_just_swept)
        return 0;
    if (latest->is_out_of_space && latest[1].is_out_of_space && follow_one_another(heap, 2, 0.5))
        return 2;
    if (!latest->after_bytes.known)
        return heap->sweeps_in_a_row >= 4 && follow_one_another(heap, 4, 0.5) ? 4 : 0;
    if (!latest->is_exact)
        return futile_cycles(heap);
    if (latest[1].is_exact && latest[2].is_exact && follow_one_another(heap, 3, 0.1) &&
        are_all_near_limit(heap, 3, 0.6) && free_less_than(heap, 3, 1.0 / 3))
        return 3;
    if (is_last_try(heap))
        return 2;
    return is_near_limit(heap, latest->after_bytes.value, 0.9) ? 1
           : heap->sweeps_concurrently                         ? futile_cycles(heap)
                                                               : 0;
}

// Each third of the time brings its part of the rise, which a warm-up or one step does not, and it never
// falls back far.
static bool rises_steadily(const struct floor *from, const struct floor *to)
{
    double rise = (double)(to->bytes - from->bytes);
    const struct floor *mark = from;
    int third = 1;
    int64_t most_bytes = 0;
    for (const struct floor *point = from; point <= to; point++) {
        most_bytes = MAX(most_bytes, point->bytes);
        if (is_at_least((double)(most_bytes - point->bytes), 0.25, rise))
            return false;
        if (point->time_us - from->time_us < (to->time_us - from->time_us) * third / 3)
            continue;
        if (!is_at_least((double)(point->bytes - mark->bytes), 0.15, rise))
            return false;
        mark = point;
        third++;
    }
    return third > 3;
}

// A period's floor is too high if it is not over, or ended between two steps of clearing the old objects. So
// each gives way to the next if that is lower. Returns how many there are.
static size_t smooth(const struct floors *floors, struct floor points[TREND_POINTS])
{
    size_t count = 0;
    for (; count + 1 < floors->count; count++)
        points[count] = (struct floor){floors->points[count].time_us,
                                       MIN(floors->points[count].bytes, floors->points[count + 1].bytes)};
    return count;
}

// The first third may have had a warm-up in it.
static double time_to_fill_us(const struct heap *heap, const struct floor *from, const struct floor *to)
{
    int64_t third_us = from->time_us + (to->time_us - from->time_us) / 3;
    while (from + 1 < to && from[1].time_us <= third_us)
        from++;
    return (double)MAX(heap->limit_bytes.value - to->bytes, 0) / (double)MAX(to->bytes - from->bytes, 1) *
           (double)(to->time_us - from->time_us);
}

static bool find_trend(const struct heap *heap, const struct floors *floors, struct trend *trend)
{
    struct floor points[TREND_POINTS] = {0};
    size_t count = smooth(floors, points);
    if (!count)
        return false;
    const struct floor *to = &points[count - 1];
    for (const struct floor *from = points; from < to && to->time_us - from->time_us >= LEAST_TREND_US;
         from++) {
        int64_t rise = to->bytes - from->bytes;
        if (rise <= (heap->limit_bytes.known ? heap->limit_bytes.value / 20 : from->bytes / 2) ||
            !rises_steadily(from, to))
            continue;
        double full_in_us = time_to_fill_us(heap, from, to);
        *trend = (struct trend){*from, *to, (int64_t)MIN(full_in_us, FURTHEST_LIMIT_US)};
        return full_in_us < FURTHEST_LIMIT_US;
    }
    return false;
}

struct sweep heap_latest_sweep(const struct heap *heap)
{
    struct sweep sweep = *heap->sweeps;
    if (sweep.is_concurrent)
        sweep.freed_bytes = (int64_t)mean_freed_bytes(heap, heap->sweep_count);
    return sweep;
}

bool heap_has_new_period(const struct heap *heap)
{
    return heap->live->is_new || heap->used->is_new;
}

bool heap_is_growing(const struct heap *heap, struct trend *trend)
{
    for (int scale = TREND_SCALES; scale--;) {
        // Young collections leave old garbage behind, so they count only beyond where that would have been
        // collected.
        if ((heap->live->is_new && find_trend(heap, &heap->live[scale], trend)) ||
            (find_trend(heap, &heap->used[scale], trend) && is_near_limit(heap, trend->to.bytes, 0.75) &&
             (!heap->live->count || heap->live->points[heap->live->count - 1].time_us < trend->from.time_us)))
            return true;
    }
    return false;
}
