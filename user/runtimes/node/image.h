// The file that holds V8: the program itself, or libnode.so.
#pragma once

#include "runtime/target.h"

// Addresses in the file. Each is 0 if it was not found.
struct node_image {
    uint32_t v8_major, v8_minor;
    uint64_t pause_begin, pause_end;
    bool passes_times; // to those two, which otherwise only store them
    uint64_t metadata;
    uint64_t helper_main;  // what the threads that help the collector run
    uint64_t heap_method;  // of the isolate, which only passes a call on to its heap
    uint64_t limit_reader; // one of the heap that reads its limit
};

// Makes that the target's library. It is all zero for a file without V8.
struct node_image node_image_find(struct target *target);

// Whether the process runs this address of the library from the file, and not from a copy.
bool node_image_is_mapped_at(const struct target *target, uint64_t address);

// Node.js's own, or NULL.
const char *node_image_version(struct target *target, const struct node_image *image);
