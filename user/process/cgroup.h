// Which cgroup and container a process is in, on cgroup v1 and v2.
#pragma once

#include "process/process.h"

struct cgroup_identity {
    const char *path;
    const char *container_id; // NULL outside a container
    const char *unit;         // of the system's systemd, unless it is only a container's scope; or NULL
    // The ids in the path, outermost first, except those that a user without root could have put there.
    LIST_OF(const char *) containers;
};

// From the text of /proc/PID/cgroup.
struct cgroup_identity cgroup_parse(const char *text, struct arena *arena);

// Not a scope, nor the manager of one user's own units.
bool cgroup_unit_is_system_service(const char *unit);

// The directories that a user's path may mean: itself, or that path in each mounted hierarchy.
typedef LIST_OF(const char *) cgroup_directories;
cgroup_directories cgroup_resolve(const char *path, struct arena *arena);

// Whether a recorded path is what the user's path means, or below that. It may be from another host.
bool cgroup_path_is_within(const char *path, const char *wanted);

// Whether the process is in that cgroup or below it.
bool cgroup_holds(const char *directory, pid_t pid);
