// Which cgroup and container a process is in.
#include "process/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "util/transient_error.h"

#define CONTAINER_ID_LENGTH 64
#define MAX_DEPTH 64
#define MAX_NESTING 4
#define USER_MANAGER "user@"
#define MOUNT_POINT "/sys/fs/cgroup"

// Docker, containerd, CRI-O and Podman all put 64 hex digits in the path. The last is the innermost.
static const char *find_container_id(const char *path, struct arena *arena)
{
    const char *found = NULL;
    for (size_t run; *path; path += MAX(run, 1)) {
        run = strspn(path, "0123456789abcdef");
        if (run == CONTAINER_ID_LENGTH)
            found = path;
    }
    return found ? arena_printf(arena, "%.*s", CONTAINER_ID_LENGTH, found) : NULL;
}

bool cgroup_unit_is_system_service(const char *unit)
{
    return unit && text_ends_with(unit, ".service") && !text_starts_with(unit, USER_MANAGER);
}

// What is below a unit or a container may have been named from inside it, so only the first unit counts.
static struct cgroup_identity parse_path(const char *path, struct arena *arena)
{
    struct cgroup_identity identity = {.path = arena_text(arena, path),
                                       .container_id = find_container_id(path, arena)};
    AUTO_FREE char *copy = must(strdup(path));
    for (char *rest = copy, *name; identity.containers.count < MAX_NESTING && (name = strsep(&rest, "/"));) {
        const char *id = find_container_id(name, arena);
        if (id)
            *list_append(arena, &identity.containers) = id;
        else if (!identity.unit && !identity.containers.count &&
                 (text_ends_with(name, ".service") || text_ends_with(name, ".scope")))
            identity.unit = arena_text(arena, name + (*name == '_')); // as systemd escapes "cpu.service"
        if (text_starts_with(name, USER_MANAGER))
            break;
    }
    return identity;
}

struct cgroup_identity cgroup_parse(const char *text, struct arena *arena)
{
    struct cgroup_identity best = {0};
    const char *unit = NULL;
    int best_rank = -1;
    AUTO_FREE char *copy = must(strdup(text));
    for (char *rest = copy, *path; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path)
            continue;
        // With v1 a process has a path in each hierarchy. Take the one that says most about it.
        struct cgroup_identity each = parse_path(path, arena);
        if (each.unit && (!*controllers || text_equals(controllers, "name=systemd")))
            unit = each.unit;
        bool unified_or_cpu =
            !*controllers || text_equals(controllers, "cpu") || text_starts_with(controllers, "cpu,");
        int rank = 4 * (each.container_id != NULL) + 2 * !text_equals(path, "/") + unified_or_cpu;
        if (rank > best_rank) {
            best = each;
            best_rank = rank;
        }
    }
    // With v1, a service is sure to have a cgroup of its own only in systemd's hierarchy.
    if (!best.unit && !best.container_id)
        best.unit = unit;
    return best;
}

static bool is_cgroup(const char *path)
{
    struct statfs status;
    AUTO_CLOSE int fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && fstatfs(fd, &status) == 0 &&
           (status.f_type == CGROUP_SUPER_MAGIC || status.f_type == CGROUP2_SUPER_MAGIC);
}

cgroup_directories cgroup_resolve(const char *path, struct arena *arena)
{
    cgroup_directories directories = {0};
    if (is_cgroup(path)) {
        *list_append(arena, &directories) = path;
        return directories;
    }
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (struct mntent *mount; mounts && (mount = getmntent(mounts));) {
        const char *directory = arena_printf(arena, "%s/%s", mount->mnt_dir, path);
        if (text_starts_with(mount->mnt_type, "cgroup") && is_cgroup(directory))
            *list_append(arena, &directories) = directory;
    }
    if (mounts)
        endmntent(mounts);
    return directories;
}

static bool is_at_or_below(const char *path, const char *ancestor)
{
    path += strspn(path, "/");
    ancestor += strspn(ancestor, "/");
    size_t length = strlen(ancestor);
    while (length && ancestor[length - 1] == '/')
        length--;
    return !length || (strncmp(path, ancestor, length) == 0 && (!path[length] || path[length] == '/'));
}

// With v1, each has a directory of its own under MOUNT_POINT, as in "cpu,cpuacct".
static bool starts_with_hierarchy(const char *path)
{
    static const char *const names[] = {"blkio",   "cpu",    "cpuacct", "cpuset",  "devices", "freezer",
                                        "hugetlb", "memory", "pids",    "systemd", "unified"};
    size_t length = strcspn(path, ",/");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strlen(names[i]) == length && text_starts_with(path, names[i]))
            return true;
    return false;
}

bool cgroup_path_is_within(const char *path, const char *wanted)
{
    if (!path)
        return false;
    if (!text_starts_with(wanted, MOUNT_POINT) || !is_at_or_below(wanted, MOUNT_POINT))
        return is_at_or_below(path, wanted);
    wanted += strlen(MOUNT_POINT);
    wanted += strspn(wanted, "/");
    return is_at_or_below(path, wanted) ||
           (starts_with_hierarchy(wanted) && is_at_or_below(path, wanted + strcspn(wanted, "/")));
}

static bool lists_pid(int directory_fd, pid_t pid)
{
    int fd = transient_error_check(openat(directory_fd, "cgroup.procs", O_RDONLY | O_CLOEXEC));
    AUTO_FCLOSE FILE *members = fd < 0 ? NULL : must(fdopen(fd, "r"));
    for (char line[32]; members && fgets(line, sizeof(line), members);)
        if (strtol(line, NULL, 10) == pid)
            return true;
    return false;
}

static bool holds_below(int parent_fd, const char *name, pid_t pid, int depth)
{
    int fd = transient_error_check(openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    if (fd < 0)
        return false;
    DIR *directory = must(fdopendir(fd));
    bool found = lists_pid(fd, pid);
    for (struct dirent *entry; !found && depth < MAX_DEPTH && (entry = readdir(directory));)
        if (entry->d_type == DT_DIR && !text_equals(entry->d_name, ".") && !text_equals(entry->d_name, ".."))
            found = holds_below(fd, entry->d_name, pid, depth + 1);
    closedir(directory);
    return found;
}

bool cgroup_holds(const char *directory, pid_t pid)
{
    return holds_below(AT_FDCWD, directory, pid, 0);
}
