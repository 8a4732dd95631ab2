// A live trace, from loading the kernel side to the last summary.
#pragma once

#include <sys/socket.h>

#include "format/format.h"
#include "kernel/kernel.h"
#include "model/thinning.h"
#include "process/scope.h"

// With --check, if there was a finding and nothing failed.
#define EXIT_FOUND 3

struct trace_settings {
    struct scope scope;
    struct thinning thinning;
    enum lock_source lock_source;
    optional slow_ns;
    int64_t stall_ns;
    int64_t stall_cycle_ns;
    int64_t duration_ns;            // 0 for no limit
    int64_t interval_ns;            // 0 for none
    char *const *command;           // or NULL
    const char *output;             // or NULL
    struct sockaddr_storage listen; // zeroed for none
    bool is_light;
    bool appends;
    bool json;
    bool checks;
};

// Takes over the format. The settings must last until we exit. Returns the exit status.
int tracer_run(const struct trace_settings *settings, struct format *format);
