// Adds up a process's `lock` records by lock, in bounded memory. A zeroed ranking is empty.
#pragma once

#include "model/record.h"

// Past this many, the lock that has cost least is forgotten.
#define RANKING_MAX_LOCKS 64
#define RANKING_WORST 10

struct lock_ranking {
    struct ranked_lock *locks[RANKING_MAX_LOCKS];
    size_t count;
};

void lock_ranking_add(struct lock_ranking *ranking, const struct lock *lock);

// Worst first. Their texts and threads still belong to the ranking.
lock_list lock_ranking_worst(const struct lock_ranking *ranking, struct arena *arena);

// Frees its memory and leaves it empty.
void lock_ranking_clear(struct lock_ranking *ranking);
