// Which C library a process runs on.
#include "libc/libc.h"

#include "arch.h"
#include "symbols/symbol_search.h"

#define PTHREAD_SELF_BYTES 32

// musl's loader is the library itself. Alpine maps it under the first name, and Debian under the second.
bool libc_lacks_unwind_tables(const char *name)
{
    return text_starts_with(name, "ld-musl-") || text_equals(name, "libc.so");
}

bool libc_is_file(const char *name)
{
    return text_starts_with(name, "libc.so") || text_starts_with(name, "libc-2") ||
           text_starts_with(name, "libpthread") || text_starts_with(name, "ld-musl");
}

static bool is_musl(const struct mapping *mapping, void *context)
{
    (void)context;
    return libc_lacks_unwind_tables(basename(mapping->path));
}

const struct libc *libc_of(const struct process *process)
{
    return maps_find(process, is_musl, NULL) ? &musl : &glibc;
}

struct descriptor_search {
    const struct process *process;
    uint64_t bytes_below;
};

static bool read_pthread_self(const struct mapping *mapping, void *context)
{
    static const char *const names[] = {"pthread_self"};
    struct descriptor_search *search = context;
    int fd = libc_is_file(basename(mapping->path)) ? maps_open_file(search->process, mapping) : -1;
    if (fd < 0)
        return false;
    struct elf_image file;
    struct symbol function = {0};
    uint8_t code[PTHREAD_SELF_BYTES];
    if (!elf_image_open(&file, fd))
        symbol_search(&file, names, COUNT_OF(names), &function);
    if (function.address && memory_read(&file.memory, function.address, code, sizeof(code)))
        search->bytes_below = arch_taken_from_thread_pointer(code, sizeof(code));
    elf_image_close(&file);
    return search->bytes_below;
}

bool libc_find_descriptor(const struct process *process, uint64_t *bytes_below)
{
    struct descriptor_search search = {process, 0};
    bool is_known = ARCH_DESCRIPTOR_IS_AT_THREAD_POINTER || maps_find(process, read_pthread_self, &search);
    *bytes_below = search.bytes_below;
    return is_known;
}
