// What a process's operators call it. This comes from its cgroup and the host's files, and never from the
// process, which could claim to be anything.
#pragma once

#include "process/cgroup.h"
#include "process/container.h"

struct workload {
    const char *name; // "shop/checkout", a container's name, "orders.service", or NULL
    struct container_names names;
};

struct workload workload_identify(const struct cgroup_identity *cgroup, struct arena *arena);

// A pod's name without what its controller added, or the kubelet of `node`, which may be NULL.
const char *workload_of_pod(const char *pod, const char *node, struct arena *arena);
