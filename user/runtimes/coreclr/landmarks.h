// The functions and variables that we need of CoreCLR, which ships without symbols.
#pragma once

#include "runtimes/coreclr/shared.h"
#include "symbols/code_search.h"
#include "symbols/symbol_search.h"

// In the file's own terms, and 0 for what was not found.
struct landmarks {
    uint64_t suspend_begin;
    uint64_t suspend_end;
    uint64_t restart_end;
    uint64_t collect; // what GC.Collect calls
    // The collector is compiled twice, for workstations and for servers. These are all found, or none.
    uint64_t gc_starts[CORECLR_GC_COPIES];
    uint64_t gc_ends[CORECLR_GC_COPIES];
    uint64_t gc_settings[CORECLR_GC_COPIES];
    struct symbol variable_table;
    uint64_t tls_module; // where the loader puts the number of its TLS block; 0 in an executable
    int version[3];
};

struct landmarks landmarks_find(const struct elf_image *file);
