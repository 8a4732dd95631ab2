// Makes one history of each process from recordings that were rotated or cut short, in any order, and keeps
// the part of it that falls in a window of time.
#pragma once

#include "model/record.h"

// From `since_us`, and before `until_us`.
struct window {
    int64_t since_us;
    int64_t until_us;
};

#define WINDOW_ALL ((struct window){0, INT64_MAX})

// Every process gets exactly one `summary`: the recording's if that covers just what was read, and otherwise
// a computed one.
struct replay *replay_new(struct window window, struct record_sink next);
void replay_add(struct replay *replay, const struct record *record);

// Ends the processes that are still open, and frees the replay.
void replay_finish(struct replay *replay);
