// Finds the installed debug file of a stripped library.
#pragma once

#include "symbols/elf_image.h"

// Looks by build id and by debuglink inside the process's root, then by build id in ours. `path` is the
// library's. On success the caller closes `debug`.
bool debug_file_open(const struct process *process, const struct elf_image *library, const char *path,
                     struct elf_image *debug);
