// One process, held through descriptors so that a reused pid cannot be mistaken for it.
//
// Reading its memory, maps or files can block for as long as it is stuck. Keep that off the main thread.
#pragma once

#include <sys/types.h>

#include "util/memory.h"

struct process {
    struct memory memory; // readable after process_open_memory()
    pid_t pid;
    int pidfd;
    int directory_fd;
    int memory_fd;
};

// Never blocks. On failure errno says why, and there is nothing to close.
bool process_open(struct process *process, pid_t pid);

// Binds to the present address space: after an exec, reads fail.
bool process_open_memory(struct process *process);
void process_close(struct process *process);
bool process_has_exited(const struct process *process);

// Of all its threads, past and present. Never blocks. -1 once it has gone.
int64_t process_cpu_ns(const struct process *process);

// The first `limit` bytes of a file under /proc/PID, with a NUL added. NULL on failure. `length` may be NULL.
char *process_read_file(const struct process *process, const char *name, size_t limit, size_t *length,
                        struct arena *arena);

// A number from /proc/PID/status, such as "PPid"; -1 on failure.
long process_status_number(const struct process *process, const char *key);

// The base name of its executable.
const char *process_program_name(const struct process *process, struct arena *arena);

// Opens a regular file by the path that the process would use. No link leads out of its root. -1 on failure.
int process_open_in_root(const struct process *process, const char *path);

// The pids in /proc.
typedef LIST_OF(pid_t) pid_list;
pid_list process_list_all(struct arena *arena);
