// Remembers what was worked out from a file, so that it is read once however many processes map it.
#pragma once

#include "symbols/elf_image.h"

// `question` tells one sort of answer from another by its address, and must last for good. `answer` gets
// `size` zeroed bytes to fill in, unless the file has been asked already. An answer that met a
// transient error is not kept.
void file_cache_ask(const struct elf_image *file, const void *question,
                    void (*answer)(const struct elf_image *file, const void *question, void *result,
                                   size_t size),
                    void *result, size_t size);
