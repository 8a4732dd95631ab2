// Locks and threads as text.
#pragma once

#include "model/record.h"

#define TEXT_MAX_FRAMES 16

// One line for a `lock` record, unless its waits were too short to be news. The summary has them all.
void text_print_lock_line(FILE *out, const struct record *record);

// `rank` counts from 0. `where` may be NULL.
void text_print_ranked_lock(FILE *out, const struct lock *lock, size_t rank, optional worst_ns,
                            const char *where);
void text_print_locks(FILE *out, const lock_list *locks);

// In one sentence, unless its waits were too short to be news.
void text_print_worst_lock(FILE *out, const lock_list *locks);

// "<role> "name" (tid), blocked in write(path)", and then its stack. `role` may be empty.
void text_print_thread(FILE *out, const char *role, const struct thread *thread, int indent,
                       size_t max_frames);
