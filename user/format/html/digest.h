// What the page remembers of a stream of records.
#pragma once

#include "format/html/lane.h"
#include "model/process_table.h"

#define DIGEST_MAX_PROCESSES 2000

enum lane_name {
    LANE_PAUSE,
    LANE_STALL,
    LANE_CYCLE,
    LANE_ALLOC_STALL,
    LANE_LOST, // its marks' lengths are counts
    LANE_COUNT,
};

typedef LIST_OF(struct excerpt *) excerpt_list;

struct profile {
    int id;
    bool ended;
    int64_t begin_us, end_us;
    int64_t lost_ns; // to pauses, allocation stalls and lock waits, for ranking
    struct excerpt *attach;
    struct excerpt *figures, *tables; // parts of its summary
    excerpt_list findings, locks;     // the other parts
    const char *detach_reason;
    json_t *lost; // counts by what was lost
    struct lane lanes[LANE_COUNT];
    struct arena arena;
};

struct digest {
    LIST_OF(struct profile *) profiles;
    struct process_table live;
    struct profile *last_ended;
    struct allowance allowance;
    struct longest worst_pauses; // of all processes
    struct excerpt *fleet;       // as a summary; only for several recordings or hosts
    excerpt_list skips;
    json_t *words, *word_numbers; // the texts that marks refer to
    json_t *lost;
    // These count what is forgotten, too.
    int64_t process_count, skip_count, pause_count, stopped_ns;
    struct arena arena;
};

void digest_init(struct digest *digest);
void digest_add(struct digest *digest, const struct record *record);

// Ranks the processes, and puts the longest of each list first. Nothing can be added afterwards.
void digest_close(struct digest *digest);

void digest_free(struct digest *digest);
