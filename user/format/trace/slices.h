// Chrome's trace events, and the slices that a record's phases become.
//
// Times are whole microseconds since 1970. Readers keep them in doubles, which could not hold a fraction as
// well, and a slice that rounding pushed out of its parent would be dropped.
#pragma once

#include "format/json_write.h"

struct event_stream {
    FILE *out;
    bool has_events;
};

struct track {
    struct event_stream *stream;
    int64_t pid, tid;
};

// Each of these takes over `args`, which may be NULL.
void track_write_metadata(const struct track *track, const char *name, json_t *args);
void track_write_counter(const struct track *track, const char *name, int64_t time_us, json_t *args);

// An instant on a track with no pid is drawn across the whole trace.
void track_write_instant(const struct track *track, const char *name, int64_t time_us, json_t *args);

// The record as one slice, with those of its `phases`, which may be NULL, inside it.
void track_write_record(const struct track *track, const char *name, const struct record *record,
                        int64_t length_ns, const phase_list *phases);

// The record's fields, less those that its track and its place there give.
json_t *trace_args_of(const struct record *record);
