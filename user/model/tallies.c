// Durations added up by name, in bounded memory.
#include "model/tallies.h"

void tally_add(struct tally *tally, int64_t ns)
{
    tally->count = known(tally->count.value + 1);
    tally->total_ns = known(add_saturating(tally->total_ns.value, ns));
    tally->max_ns = known(MAX(tally->max_ns.value, ns));
}

void tallies_add(struct tallies *tallies, const char *group, const char *name, int64_t ns)
{
    struct tally *row = NULL;
    for (size_t tries = 0; !row && tries < tallies->rows.count; tries++) {
        struct tally *candidate = &tallies->rows.items[tallies->next++ % tallies->rows.count];
        row = text_equals(candidate->name, name) && text_equals(candidate->group, group) ? candidate : NULL;
    }
    if (!row && tallies->rows.count > TALLIES_MAX_ROWS)
        row = &tallies->rows.items[TALLIES_MAX_ROWS];
    if (!row) {
        bool full = tallies->rows.count == TALLIES_MAX_ROWS;
        row = list_append(&tallies->arena, &tallies->rows);
        row->group = full ? NULL : arena_text(&tallies->arena, group);
        row->name = full ? "(others)" : arena_text(&tallies->arena, name);
    }
    tally_add(row, ns);
}

static int longest_first(const void *left, const void *right)
{
    int64_t a = ((const struct tally *)left)->total_ns.value,
            b = ((const struct tally *)right)->total_ns.value;
    return (a < b) - (a > b);
}

tally_list tallies_longest_first(const struct tallies *tallies, struct arena *arena)
{
    tally_list sorted = {0};
    list_for_each (row, &tallies->rows)
        *list_append(arena, &sorted) = *row;
    list_sort(&sorted, longest_first);
    return sorted;
}

number_map tallies_totals(const struct tallies *tallies, struct arena *arena)
{
    number_map totals = {0};
    tally_list sorted = tallies_longest_first(tallies, arena);
    list_for_each (row, &sorted)
        *list_append(arena, &totals) = (struct named_number){row->name, row->total_ns};
    return totals;
}
