// What a process's operators call it.
#include "process/workload.h"

#include <ctype.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "process/root.h"
#include "util/transient_error.h"

#define DIGITS "0123456789"
// Kubernetes draws from these, so that no suffix spells a word.
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"
#define MAX_CGROUP_BYTES 16384
#define RANDOM_LENGTH 5
#define MAX_GENERATED_NAME 63

// Cuts off a last "-WORD", if the word is of those letters and such a length.
static bool cut_word(char *name, const char *letters, size_t shortest, size_t longest)
{
    char *dash = strrchr(name, '-');
    size_t length = dash && dash != name ? strspn(dash + 1, letters) : 0;
    if (!dash || dash == name || dash[1 + length] || length < shortest || length > longest)
        return false;
    *dash = '\0';
    return true;
}

// A Deployment's hash of its template, or a CronJob's time in minutes.
static bool cut_revision(char *name, size_t shortest)
{
    return cut_word(name, "bcdf456789", shortest, 10) || cut_word(name, GENERATED DIGITS, 8, 10);
}

static void cut_generated_suffix(char *name)
{
    size_t length = strlen(name);
    if (cut_word(name, GENERATED, RANDOM_LENGTH, RANDOM_LENGTH)) {
        cut_revision(name, 6);
    } else if (length == MAX_GENERATED_NAME &&
               strspn(name + length - RANDOM_LENGTH, GENERATED) == RANDOM_LENGTH) {
        // What came before the random letters was cut to make room for them.
        name[length - RANDOM_LENGTH] = '\0';
        cut_revision(name, 1);
    } else if (cut_word(name, "abcdefghijklmnopqrstuvwxyz" DIGITS, RANDOM_LENGTH, RANDOM_LENGTH)) {
        // Other controllers use every letter. Only a revision shows that this was no word.
        if (!cut_revision(name, 8))
            name[length - RANDOM_LENGTH - 1] = '-';
    } else {
        cut_word(name, DIGITS, 1, 4); // a StatefulSet's ordinal
    }
}

const char *workload_of_pod(const char *pod, const char *node, struct arena *arena)
{
    AUTO_FREE char *name = must(strdup(pod));
    const char *ending = node && *node ? arena_printf(arena, "-%s", node) : NULL;
    if (ending && strlen(name) > strlen(ending) && text_ends_with(name, ending)) // a static pod
        name[strlen(name) - strlen(ending)] = '\0';
    cut_generated_suffix(name);
    return arena_text(arena, name);
}

// As the kubelet has it, unless it was told another. In a pod, uname() would give the pod's name.
static const char *node_name(int root_fd, struct arena *arena)
{
    AUTO_CLOSE int fd = root_open_file(root_fd, "/etc/hostname");
    char *name = arena_allocate(arena, HOST_NAME_MAX + 1);
    if (fd < 0 || read(fd, name, HOST_NAME_MAX) <= 0)
        return NULL;
    for (char *letter = name; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return strsep(&name, "\n");
}

static bool name_container(const char *id, struct workload *workload, struct arena *arena)
{
    // The second is the host's when we are in a container that shares its pids.
    static const char *const roots[] = {"/", "/proc/1/root"};
    const struct container_names *names = &workload->names;
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        AUTO_CLOSE int root_fd = transient_error_check(open(roots[i], O_PATH | O_DIRECTORY | O_CLOEXEC));
        if (root_fd < 0 || !container_find_names(root_fd, id, &workload->names, arena))
            continue;
        workload->name = names->pod
                             ? arena_printf(arena, "%s/%s", names->pod_namespace,
                                            workload_of_pod(names->pod, node_name(root_fd, arena), arena))
                             : names->container;
        return true;
    }
    return false;
}

// A unit that runs us too, such as cron's or a build agent's, says nothing of what else it runs.
static bool is_our_unit(const char *unit)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int fd = transient_error_check(open("/proc/self/cgroup", O_RDONLY | O_CLOEXEC));
    char *text = arena_allocate(&arena, MAX_CGROUP_BYTES + 1);
    return fd >= 0 && read(fd, text, MAX_CGROUP_BYTES) > 0 &&
           text_equals(cgroup_parse(text, &arena).unit, unit);
}

struct workload workload_identify(const struct cgroup_identity *cgroup, struct arena *arena)
{
    struct workload workload = {0};
    // A container can call the cgroups inside it anything, so the outermost that the host knows counts.
    list_for_each (id, &cgroup->containers)
        if (name_container(*id, &workload, arena))
            return workload;
    // The service that a nameless container is in may be its runtime's.
    if (!cgroup->containers.count && cgroup_unit_is_system_service(cgroup->unit) &&
        !is_our_unit(cgroup->unit))
        workload.name = cgroup->unit;
    return workload;
}
