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

struct cgroup_identity cgroup_parse(const char *text, struct arena *arena)
{
    struct cgroup_identity best = {0};
    int best_rank = -1;
    AUTO_FREE char *copy = must(strdup(text));
    for (char *rest = copy, *path; (path = strsep(&rest, "\n"));) {
        strsep(&path, ":");
        const char *controllers = strsep(&path, ":");
        if (!path)
            continue;
        // With v1 a process has a path in each hierarchy. Take the one that says most about it.
        const char *container_id = find_container_id(path, arena);
        bool unified_or_cpu =
            !*controllers || text_equals(controllers, "cpu") || text_starts_with(controllers, "cpu,");
        int rank = 4 * (container_id != NULL) + 2 * !text_equals(path, "/") + unified_or_cpu;
        if (rank > best_rank) {
            best = (struct cgroup_identity){arena_text(arena, path), container_id};
            best_rank = rank;
        }
    }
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
