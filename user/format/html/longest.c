// The longest events so far, in a binary heap.
#include "format/html/longest.h"

bool longest_admits(const struct longest *longest, int64_t ns, size_t limit)
{
    return longest->count < limit || (longest->count && ns > longest->marks[0].ns);
}

void longest_add(struct longest *longest, struct mark mark)
{
    if (longest->count == longest->capacity) {
        longest->capacity = MAX(2 * longest->capacity, 4);
        longest->marks = must(reallocarray(longest->marks, longest->capacity, sizeof(mark)));
    }
    size_t place = longest->count++;
    for (; place && longest->marks[(place - 1) / 2].ns > mark.ns; place = (place - 1) / 2)
        longest->marks[place] = longest->marks[(place - 1) / 2];
    longest->marks[place] = mark;
}

struct mark longest_take_shortest(struct longest *longest)
{
    struct mark *marks = longest->marks, shortest = marks[0], last = marks[--longest->count];
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < longest->count; place = child) {
        child += child + 1 < longest->count && marks[child + 1].ns < marks[child].ns;
        if (marks[child].ns >= last.ns)
            break;
        marks[place] = marks[child];
    }
    marks[place] = last;
    // A lane's share shrinks as other processes arrive, and they need the memory.
    if (longest->count && longest->count < longest->capacity / 4) {
        longest->capacity /= 2;
        longest->marks = must(reallocarray(marks, longest->capacity, sizeof(*marks)));
    }
    return shortest;
}

static int longest_first(const void *left, const void *right)
{
    const struct mark *a = left, *b = right;
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns)
                          : (a->time_us > b->time_us) - (a->time_us < b->time_us);
}

void longest_sort(struct longest *longest)
{
    if (longest->count)
        qsort(longest->marks, longest->count, sizeof(*longest->marks), longest_first);
}

void longest_clear(struct longest *longest)
{
    for (size_t i = 0; i < longest->count; i++)
        excerpt_free(longest->marks[i].excerpt);
    free(longest->marks);
    *longest = (struct longest){0};
}
