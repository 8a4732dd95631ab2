// The longest events so far. A zeroed collection is empty.
#pragma once

#include "format/html/excerpt.h"

#define NO_WORD (-1)

struct mark {
    int64_t time_us, ns;
    int16_t verdict, title, kind; // numbers of the page's words
    int process;
    struct excerpt *excerpt; // owned; may be NULL
};

struct longest {
    struct mark *marks; // a heap, shortest first
    size_t count, capacity;
};

// Whether an event of this length would be among the `limit` longest. The earlier of equals is.
bool longest_admits(const struct longest *longest, int64_t ns, size_t limit);

void longest_add(struct longest *longest, struct mark mark);

// Removes the shortest, whose excerpt becomes the caller's.
struct mark longest_take_shortest(struct longest *longest);

// Puts the longest first. Nothing can be added or taken afterwards.
void longest_sort(struct longest *longest);

void longest_clear(struct longest *longest);
