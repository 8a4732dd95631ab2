// Resolves a path one name at a time. openat2() would do that, but systemd denies it to every unit that has
// DynamicUser or RestrictSUIDSGID.
#include "process/root.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/arena.h"
#include "util/transient_error.h"

#define MAX_DEPTH 64
#define MAX_LINKS 40

// What has been entered stays open, so that ".." goes back the way we came even if a directory is moved.
struct walk {
    int fds[MAX_DEPTH + 1]; // the first is the root, which is the caller's
    int depth;
    int links;
    const char *rest;
    struct arena arena;
};

static void climb_to(struct walk *walk, int depth)
{
    while (walk->depth > MAX(depth, 0))
        close(walk->fds[walk->depth--]);
}

// Only its text counts, so that /proc's links lead nowhere special. Returns an errno, or 0.
static int follow_link(struct walk *walk)
{
    char target[PATH_MAX] = {0};
    if (++walk->links > MAX_LINKS)
        return ELOOP;
    if (readlinkat(walk->fds[walk->depth], "", target, sizeof(target) - 1) < 0)
        return errno;
    climb_to(walk, *target == '/' ? 0 : walk->depth - 1);
    walk->rest = arena_printf(&walk->arena, "%s/%s", target, walk->rest);
    return strlen(walk->rest) < PATH_MAX ? 0 : ENAMETOOLONG;
}

// Returns an errno, or 0.
static int enter(struct walk *walk, const char *name)
{
    if (text_equals(name, ".."))
        climb_to(walk, walk->depth - 1);
    if (text_equals(name, "..") || text_equals(name, "."))
        return 0;
    if (walk->depth == MAX_DEPTH)
        return ENAMETOOLONG;
    int fd = openat(walk->fds[walk->depth], name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return errno;
    walk->fds[++walk->depth] = fd;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return errno;
    return S_ISLNK(status.st_mode) ? follow_link(walk) : 0;
}

int root_open_path(int root_fd, const char *path)
{
    struct walk walk = {.fds = {root_fd}, .rest = path};
    int error = 0;
    while (!error && *(walk.rest += strspn(walk.rest, "/"))) {
        int length = (int)strcspn(walk.rest, "/");
        const char *name = arena_printf(&walk.arena, "%.*s", length, walk.rest);
        walk.rest += length;
        error = enter(&walk, name);
    }
    int fd = error ? -1 : fcntl(walk.fds[walk.depth], F_DUPFD_CLOEXEC, 0);
    error = error ? error : errno;
    climb_to(&walk, 0);
    arena_free(&walk.arena);
    errno = error;
    return fd;
}

int root_open_file(int root_fd, const char *path)
{
    return reopen_regular_file(root_open_path(root_fd, path));
}

// Merely opening a device or a FIFO can block or have effects, hence the two steps.
int reopen_regular_file(int path_fd)
{
    if (transient_error_check(path_fd) < 0)
        return -1;
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
    struct stat status;
    errno = EINVAL;
    bool regular = fstat(path_fd, &status) == 0 && S_ISREG(status.st_mode);
    int fd = regular ? transient_error_check(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)) : -1;
    close(path_fd);
    return fd;
}
