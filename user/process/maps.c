// The files that a process maps as code.
#include "process/maps.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

#include "process/root.h"
#include "util/transient_error.h"

#define MAX_LINES (1 << 22)
#define DELETED " (deleted)"

bool maps_parse_line(char *line, struct mapping *mapping)
{
    char *next;
    mapping->start = strtoull(line, &next, 16);
    if (*next != '-')
        return false;
    mapping->end = strtoull(next + 1, &next, 16);
    if (strnlen(next, 5) < 5)
        return false;
    mapping->is_code = next[3] == 'x';
    mapping->file_offset = strtoull(next + 5, &next, 16);
    char *device_end = *next ? strchr(next + 1, ' ') : NULL;
    mapping->inode = device_end ? strtoull(device_end, NULL, 10) : 0;
    char *path = strchr(next, '/');
    if (!path)
        return false;
    path[strcspn(path, "\n")] = '\0';
    if (text_ends_with(path, DELETED))
        path[strlen(path) - strlen(DELETED)] = '\0';
    mapping->path = path;
    return true;
}

static bool find(const struct process *process, bool only_code, bool (*visit)(const struct mapping *, void *),
                 void *context)
{
    int fd = transient_error_check(openat(process->directory_fd, "maps", O_RDONLY | O_CLOEXEC));
    if (fd < 0)
        return false;
    AUTO_FCLOSE FILE *maps = must(fdopen(fd, "r"));
    char line[PATH_MAX + 128];
    bool at_line_start = true;
    for (int count = 0; count < MAX_LINES && fgets(line, sizeof(line), maps); count++) {
        // The tail of an overlong path must not pass for a line.
        bool whole = at_line_start;
        at_line_start = text_ends_with(line, "\n");
        struct mapping mapping;
        if (whole && at_line_start && maps_parse_line(line, &mapping) && (mapping.is_code || !only_code) &&
            visit(&mapping, context))
            return true;
    }
    return false;
}

bool maps_find(const struct process *process, bool (*visit)(const struct mapping *, void *), void *context)
{
    return find(process, true, visit, context);
}

struct inode_search {
    uint64_t inode;
    const char *path;
    struct arena *arena;
};

// Stops at a second file, on another device, that has the number.
static bool note_inode(const struct mapping *mapping, void *context)
{
    struct inode_search *search = context;
    if (mapping->inode == search->inode && !search->path)
        search->path = arena_text(search->arena, mapping->path);
    return mapping->inode == search->inode && !text_equals(mapping->path, search->path);
}

const char *maps_path_of_inode(const struct process *process, uint64_t inode, struct arena *arena)
{
    struct inode_search search = {inode, NULL, arena};
    return find(process, false, note_inode, &search) ? NULL : search.path;
}

int maps_open_file(const struct process *process, const struct mapping *mapping)
{
    char name[64];
    snprintf(name, sizeof(name), "map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
    return reopen_regular_file(openat(process->directory_fd, name, O_PATH | O_CLOEXEC));
}
