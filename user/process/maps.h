// The files that a process maps as code.
#pragma once

#include "process/process.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    const char *path; // in the process's own root, without " (deleted)"
};

// Parses a line of /proc/PID/maps in place. False unless it maps a file as code.
bool maps_parse_line(char *line, struct mapping *mapping);

// Calls `visit` for each until it returns true, and returns whether it did. The path lasts for the call.
bool maps_find(const struct process *process, bool (*visit)(const struct mapping *, void *), void *context);

// Opens the mapped file itself, in whatever namespace and even if deleted. -1 and errno on failure.
int maps_open_file(const struct process *process, const struct mapping *mapping);
