// The command line.
#pragma once

#include "model/replay.h"
#include "trace/tracer.h"

#define EXIT_USAGE 2

enum action {
    ACTION_TRACE = 1 << 0,
    ACTION_LIST = 1 << 1,
    ACTION_REPORT = 1 << 2,
    ACTION_TOP = 1 << 3,
    ACTION_DIFF = 1 << 4,
    ACTION_HELP = 1 << 5,
    ACTION_VERSION = 1 << 6,
};

struct options {
    enum action action;
    struct trace_settings settings;
    const char *cgroup;             // as given
    text_list files;                // for `report` and `diff`
    format_constructor format;      // NULL for text
    const char *since, *until, *at; // as typed, since the files may have to give them a date
    struct window window;
    struct typed_time moment;
    bool all_runtimes;
    bool phases;
    bool details;
    bool verbose;
    struct arena arena;
};

// Reports wrong usage itself.
bool options_parse(struct options *options, int argc, char *argv[]);

// "500us", "1.5s". A bare number is in `bare_unit_ns`, or wrong if that is 0. Returns NULL, or what is wrong.
const char *options_parse_time(const char *text, int64_t bare_unit_ns, int64_t *ns);
