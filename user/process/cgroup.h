// Which cgroup and container a process is in, on cgroup v1 and v2.
#pragma once

#include "process/process.h"

struct cgroup_identity {
    const char *path;
    const char *container_id; // NULL outside a container
};

// From the text of /proc/PID/cgroup.
struct cgroup_identity cgroup_parse(const char *text, struct arena *arena);

// The directories that a user's path may mean: itself, or that path in each mounted hierarchy.
typedef LIST_OF(const char *) cgroup_directories;
cgroup_directories cgroup_resolve(const char *path, struct arena *arena);

// Whether a recorded path is what the user's path means, or below that. It may be from another host.
bool cgroup_path_is_within(const char *path, const char *wanted);

// Whether the process is in that cgroup or below it.
bool cgroup_holds(const char *directory, pid_t pid);
