// Which C library a process runs on.
#include "runtime/c_library.h"

// musl's loader is the library itself. Alpine maps it under the first name, and Debian under the second.
static bool is_musl(const struct mapping *mapping, void *context)
{
    (void)context;
    const char *name = basename(mapping->path);
    return text_starts_with(name, "ld-musl-") || text_equals(name, "libc.so");
}

bool c_library_is_musl(const struct process *process)
{
    return maps_find(process, is_musl, NULL);
}

void c_library_limit(struct subject *subject)
{
    // It has no unwind tables, and its conditions sleep exactly as glibc's locks do.
    static const struct primitive all_idle[] = {{"", PRIMITIVE_IDLE}, {NULL, PRIMITIVE_PASSES_ON}};
    if (!c_library_is_musl(&subject->process))
        return;
    subject->primitives = all_idle;
    subject_lacks(subject, "locks", "on musl, a wait for a lock cannot be told from an idle one");
    subject_lacks(subject, "native_stacks", "musl has no unwind tables");
}
