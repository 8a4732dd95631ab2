// A container's names. The runtimes' files also hold its environment, and so its secrets: only names leave
// this file.
#include "process/container.h"

#include <dirent.h>
#include <fcntl.h>
#include <jansson.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process/root.h"
#include "util/transient_error.h"

#define MAX_FILE_BYTES (4 << 20)
#define MAX_LOG_LINKS 65536
#define MAX_NAME_BYTES 253
// Of an id, in a link whose name was cut.
#define MIN_ID_DIGITS 12

#define AUTO_JSON __attribute__((cleanup(json_decrefp)))

struct search {
    int root_fd;
    const char *id;
    struct container_names *names;
    struct arena *arena;
    struct arena scratch;
};

// The keys under which a runtime repeats what the kubelet told it.
struct pod_keys {
    const char *container, *pod, *pod_namespace;
};

static const struct pod_keys kubelet_labels = {"io.kubernetes.container.name", "io.kubernetes.pod.name",
                                               "io.kubernetes.pod.namespace"};
static const struct pod_keys containerd_annotations = {"io.kubernetes.cri.container-name",
                                                       "io.kubernetes.cri.sandbox-name",
                                                       "io.kubernetes.cri.sandbox-namespace"};

// A copy, if it is a name that these runtimes allow.
static const char *keep_name(const char *name, struct arena *arena)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-";
    size_t length = name ? strspn(name, allowed) : 0;
    return length && length <= MAX_NAME_BYTES && !name[length] ? arena_text(arena, name) : NULL;
}

static bool keep_pod(struct container_names found, struct container_names *names, struct arena *arena)
{
    found = (struct container_names){keep_name(found.container, arena), keep_name(found.pod, arena),
                                     keep_name(found.pod_namespace, arena)};
    if (!found.pod || !found.pod_namespace)
        return false;
    *names = found;
    return true;
}

static json_t *load(const struct search *search, const char *path)
{
    AUTO_CLOSE int fd = root_open_file(search->root_fd, path);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0 || status.st_size > MAX_FILE_BYTES)
        return NULL;
    AUTO_FREE char *bytes = allocate_zeroed(status.st_size + 1);
    int size = transient_error_check((int)read(fd, bytes, status.st_size));
    // The limits in these files go up to 2^64 - 1, which no signed integer holds.
    return size > 0 ? json_loadb(bytes, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;
}

static const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static bool take_pod(struct search *search, const json_t *object, const struct pod_keys *keys)
{
    return keep_pod((struct container_names){text_at(object, keys->container), text_at(object, keys->pod),
                                             text_at(object, keys->pod_namespace)},
                    search->names, search->arena);
}

bool container_parse_log_link(const char *link, const char *id, struct container_names *names,
                              struct arena *arena)
{
    const char *dash = strrchr(link, '-');
    if (!dash || !text_ends_with(dash, ".log"))
        return false;
    AUTO_FREE char *digits = must(strndup(dash + 1, strlen(dash + 1) - strlen(".log")));
    bool may_be_cut = strlen(link) == NAME_MAX && strlen(digits) >= MIN_ID_DIGITS;
    if (!(may_be_cut ? text_starts_with(id, digits) : text_equals(id, digits)))
        return false;
    AUTO_FREE char *copy = must(strndup(link, dash - link));
    char *rest = copy;
    const char *pod = strsep(&rest, "_"), *pod_namespace = strsep(&rest, "_");
    return rest && keep_pod((struct container_names){rest, pod, pod_namespace}, names, arena);
}

// This serves any runtime, but the link is made only after the container has started.
static bool ask_kubelet(struct search *search)
{
    AUTO_CLOSE int path_fd = transient_error_check(root_open_path(search->root_fd, "/var/log/containers"));
    int fd =
        path_fd < 0 ? -1 : transient_error_check(openat(path_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (fd < 0)
        return false;
    DIR *directory = must(fdopendir(fd));
    bool found = false;
    const struct dirent *entry;
    for (int seen = 0; !found && seen < MAX_LOG_LINKS && (entry = readdir(directory)); seen++)
        found = container_parse_log_link(entry->d_name, search->id, search->names, search->arena);
    closedir(directory);
    return found;
}

static bool ask_bundle(struct search *search, const char *parent, const char *file,
                       const struct pod_keys *keys)
{
    AUTO_JSON json_t *config =
        load(search, arena_printf(&search->scratch, "%s/%s/%s", parent, search->id, file));
    return take_pod(search, json_object_get(config, "annotations"), keys);
}

static bool ask_containerd(struct search *search)
{
    return ask_bundle(search, "/run/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json",
                      &containerd_annotations) ||
           ask_bundle(search, "/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io", "config.json",
                      &containerd_annotations);
}

static bool ask_crio(struct search *search)
{
    return ask_bundle(search, "/run/containers/storage/overlay-containers", "userdata/config.json",
                      &kubelet_labels);
}

static bool ask_docker(struct search *search)
{
    AUTO_JSON json_t *daemon = load(search, "/etc/docker/daemon.json");
    const char *data = text_at(daemon, "data-root");
    AUTO_JSON json_t *config =
        load(search, arena_printf(&search->scratch, "%s/containers/%s/config.v2.json",
                                  data && *data ? data : "/var/lib/docker", search->id));
    const char *name = text_at(config, "Name");
    if (!name || *name++ != '/')
        return false;
    // An image can have any labels, so they count only in a container that the kubelet named.
    if (text_starts_with(name, "k8s_") &&
        take_pod(search, json_object_get(json_object_get(config, "Config"), "Labels"), &kubelet_labels))
        return true;
    search->names->container = keep_name(name, search->arena);
    return search->names->container;
}

static bool ask_podman_list(struct search *search, const char *path)
{
    AUTO_JSON json_t *list = load(search, path);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const json_t *each = json_array_get(list, i);
        if (text_equals(text_at(each, "id"), search->id))
            search->names->container = keep_name(
                json_string_value(json_array_get(json_object_get(each, "names"), 0)), search->arena);
    }
    return search->names->container;
}

// The second list has those that were run with --rm.
static bool ask_podman(struct search *search)
{
    return ask_podman_list(search, "/var/lib/containers/storage/overlay-containers/containers.json") ||
           ask_podman_list(search, "/var/lib/containers/storage/overlay-containers/volatile-containers.json");
}

bool container_find_names(int root_fd, const char *id, struct container_names *names, struct arena *arena)
{
    struct search search = {root_fd, id, names, arena, {0}};
    *names = (struct container_names){0};
    bool found = ask_kubelet(&search) || ask_containerd(&search) || ask_crio(&search) ||
                 ask_docker(&search) || ask_podman(&search);
    arena_free(&search.scratch);
    return found;
}
