// Which C library a process runs on.
#include "libc/libc.h"

// musl's loader is the library itself. Alpine maps it under the first name, and Debian under the second.
static bool is_musl(const struct mapping *mapping, void *context)
{
    (void)context;
    const char *name = basename(mapping->path);
    return text_starts_with(name, "ld-musl-") || text_equals(name, "libc.so");
}

bool libc_is_musl(const struct process *process)
{
    return maps_find(process, is_musl, NULL);
}
