// Where a Go program's probes go, and where its runtime's variables are. A stripped file names no variable,
// so they are found in the code that uses them.
#pragma once

#include "runtimes/go/function_table.h"
#include "runtimes/go/shared.h"

#define GO_OLDEST_MINOR 19
#define GO_NEWEST_MINOR 26

// Each address is the file's own, and 0 if it was not found.
struct go_landmarks {
    char version[GO_VERSION_BYTES]; // or empty
    unsigned minor_version;         // 0 unless it is one that is known; then nothing else is looked for
    struct go_function_table functions;
    uint64_t probe_sites[GO_PROBE_COUNT];
    uint64_t controller;
    uint64_t pacer; // within that, if the code agrees with our layout
    uint64_t processor_count;
    uint64_t cycle_count;
    uint64_t is_stopping; // a byte
};

// It reads each file once.
struct go_landmarks go_landmarks_find(const struct elf_image *file);

const char *go_probed_function(enum go_probe probe);
