// What `top` shows of each process: its findings, and its figures for the last half minute or so. Not
// thread-safe.
#pragma once

#include "model/record.h"

struct board_row {
    // A `summary`. Its findings are those that are open, and then those that have just ended.
    struct record record;
    const struct attach *process;
    optional waiting_ns;     // for locks, pools and memory, summed over threads
    const char *why_skipped; // or NULL
    bool has_exited;
};

typedef LIST_OF(struct board_row) board_rows;

struct board *board_new(void);
void board_free(struct board *board);
void board_add(struct board *board, const struct record *record);

// They borrow from the board, until it is next used. Call it about once a second, since it also forgets.
board_rows board_read(struct board *board, int64_t now_us, struct arena *arena);

// Events that were lost, and are no one process's.
int64_t board_lost(const struct board *board);
