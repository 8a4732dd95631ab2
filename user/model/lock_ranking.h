// Adds up a process's `lock` records, in bounded memory. Locks of one class that are taken at one place are
// one entry. A zeroed ranking is empty.
#pragma once

#include "model/record.h"

// Past this many, the cheaper half give way, starting with the one that has been quiet for longest.
#define RANKING_MAX_LOCKS 64
#define RANKING_WORST 10

struct lock_ranking {
    struct ranked_lock *locks[RANKING_MAX_LOCKS];
    size_t count;
    uint64_t records;
};

void lock_ranking_add(struct lock_ranking *ranking, const struct lock *lock);

// Worst first. Their texts and threads still belong to the ranking.
lock_list lock_ranking_worst(const struct lock_ranking *ranking, struct arena *arena);

// Frees its memory and leaves it empty.
void lock_ranking_clear(struct lock_ranking *ranking);
