// The processes that have no worker, and are to be looked at later. Each costs a few bytes and nothing else.
#pragma once

#include <sys/types.h>

#include "util/base.h"

// A zeroed one is empty.
struct backlog {
    struct postponed *processes;
};

// It could not be traced for now, and falls due after a delay that grows. Returns how often in a row.
int backlog_note_failure(struct backlog *backlog, pid_t pid, int64_t now_ns);

// It is not wanted. For a while, backlog_defers() puts off any further look.
void backlog_note_unwanted(struct backlog *backlog, pid_t pid, int64_t now_ns);

// If it is here, it will fall due, and need not be looked at now.
bool backlog_defers(struct backlog *backlog, pid_t pid);

// Whether the user has yet to be told that it is not being traced. It says so once.
bool backlog_should_tell(struct backlog *backlog, pid_t pid);

void backlog_forget(struct backlog *backlog, pid_t pid);
bool backlog_has_failures(const struct backlog *backlog);
bool backlog_has_failed(const struct backlog *backlog, pid_t pid);

// Calls `look` for each that is due, which must note a failure again or in time forget it.
void backlog_run(struct backlog *backlog, int64_t now_ns, void (*look)(void *context, pid_t pid),
                 void *context);
