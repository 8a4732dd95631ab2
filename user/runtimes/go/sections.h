// The parts of a Go program's file that its linker names. Each address is the file's own.
#pragma once

#include "symbols/elf_image.h"

#define GO_VERSION_BYTES 64

// Each is 0 if there is none.
struct go_sections {
    uint64_t build_info;
    uint64_t function_table;
    uint64_t module;
};

struct go_sections go_sections_find(const struct elf_image *file);

// As in "1.26.3". False if the build does not say, as none before Go 1.18 does in this way.
bool go_sections_read_version(const struct elf_image *file, const struct go_sections *sections,
                              char version[GO_VERSION_BYTES]);

// A pointer in the file's data, which some linkers leave to a relocation. 0 if there is none.
uint64_t go_sections_read_pointer(const struct elf_image *file, uint64_t address);
