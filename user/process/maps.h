// The files that a process maps as code.
#pragma once

#include "process/process.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t file_offset;
    uint64_t inode;
    bool is_code;
    const char *path; // in the process's own root, without " (deleted)"
};

// Parses a line of /proc/PID/maps in place. False unless it maps a file.
bool maps_parse_line(char *line, struct mapping *mapping);

// Calls `visit` for each that is code until it returns true, and returns whether it did. The path lasts for
// the call.
bool maps_find(const struct process *process, bool (*visit)(const struct mapping *, void *), void *context);

// The path of the mapped file, code or not, that has this inode number. NULL unless there is exactly one.
const char *maps_path_of_inode(const struct process *process, uint64_t inode, struct arena *arena);

// Opens the mapped file itself, in whatever namespace and even if deleted. -1 and errno on failure.
int maps_open_file(const struct process *process, const struct mapping *mapping);
