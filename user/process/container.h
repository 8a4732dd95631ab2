// A container's names, from the files of the kubelet, containerd, CRI-O, Docker and Podman.
#pragma once

#include "util/arena.h"

// Each is NULL if it does not apply, or is not known.
struct container_names {
    const char *container;
    const char *pod;
    const char *pod_namespace;
};

// Looks below one root for the container with these 64 hex digits. False if no file names it.
bool container_find_names(int root_fd, const char *id, struct container_names *names, struct arena *arena);

// From the name of one of the kubelet's links, POD_NAMESPACE_CONTAINER-ID.log. False if it is another's.
bool container_parse_log_link(const char *link, const char *id, struct container_names *names,
                              struct arena *arena);
