// Finds the installed debug file of a stripped library.
#include "symbols/debug_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <unistd.h>
#include <zlib.h>

#include "process/root.h"
#include "util/transient_error.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_CHECKSUMMED_BYTES (INT64_C(2) << 30)
#define CHUNK_BYTES 65536

static bool has_checksum(int fd, uint32_t expected)
{
    if (lseek(fd, 0, SEEK_END) > MAX_CHECKSUMMED_BYTES)
        return false;
    AUTO_FREE Bytef *chunk = must(malloc(CHUNK_BYTES));
    uLong checksum = 0;
    ssize_t length = 0;
    for (off_t at = 0; at < MAX_CHECKSUMMED_BYTES && (length = pread(fd, chunk, CHUNK_BYTES, at)) > 0;
         at += length)
        checksum = crc32(checksum, chunk, length);
    if (length < 0)
        transient_error_note();
    return checksum == expected;
}

// Another build's symbols would put probes on the wrong functions.
static bool adopt(int fd, const struct elf_image *library, struct elf_image *debug)
{
    if (fd < 0)
        return false;
    if (!elf_image_open(debug, fd) && debug->has_symtab &&
        (library->build_id[0] ? text_equals(library->build_id, debug->build_id)
                              : has_checksum(fd, library->debuglink_crc)))
        return true;
    elf_image_close(debug);
    return false;
}

static bool open_by_debuglink(const struct process *process, const struct elf_image *library,
                              const char *path, struct elf_image *debug)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE char *copy = must(strdup(path));
    const char *directory = dirname(copy);
    const char *candidates[] = {
        arena_printf(&arena, "%s/%s", directory, library->debuglink),
        arena_printf(&arena, "%s/.debug/%s", directory, library->debuglink),
        arena_printf(&arena, DEBUG_ROOT "%s/%s", directory, library->debuglink),
    };
    for (size_t i = 0; library->debuglink[0] && i < COUNT_OF(candidates); i++)
        if (adopt(process_open_in_root(process, candidates[i]), library, debug))
            return true;
    return false;
}

bool debug_file_open(const struct process *process, const struct elf_image *library, const char *path,
                     struct elf_image *debug)
{
    char by_id[sizeof(library->build_id) + 64];
    snprintf(by_id, sizeof(by_id), DEBUG_ROOT "/.build-id/%.2s/%s.debug", library->build_id,
             library->build_id + 2);
    bool has_id = library->build_id[0];
    return (has_id && adopt(process_open_in_root(process, by_id), library, debug)) ||
           open_by_debuglink(process, library, path, debug) ||
           (has_id && adopt(reopen_regular_file(open(by_id, O_PATH | O_CLOEXEC)), library, debug));
}
