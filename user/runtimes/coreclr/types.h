// Names CoreCLR's classes and methods, and finds their fields. `memory` is the process's, or a cache of it.
#pragma once

#include "runtimes/coreclr/clr.h"

#define CLASS_MODULE_OFFSET 24

// A class is given by the address of its MethodTable. NULL for what cannot be read.
const char *types_class_name(struct clr *clr, const struct memory *memory, uint64_t class,
                             struct arena *arena);

// A class's row in its assembly's metadata.
uint32_t types_class_row(const struct clr *clr, const struct memory *memory, uint64_t class);

struct method_name {
    const char *text;  // NULL if it cannot be read
    bool is_generated; // at run time, and so in no assembly
};

// `method` is a MethodDesc.
struct method_name types_method_name(struct clr *clr, const struct memory *memory, uint64_t method,
                                     struct arena *arena);

text_list types_callees(struct clr *clr, uint64_t method, struct arena *arena);

// The rest is for the core library's classes.

// Where the class with this full name is once it has been loaded, or 0.
uint64_t types_class_place(struct clr *clr, const char *name);

// From the start of an object. 0 if the class declares no such field.
uint32_t types_field_offset(struct clr *clr, uint64_t class, const char *name);

// The address of a static field that holds an object, or 0.
uint64_t types_static_address(struct clr *clr, uint64_t class, const char *name);

// As UTF-8, and cut if it is long. NULL if the object is no string, or is empty.
const char *types_string(const struct clr *clr, uint64_t object, struct arena *arena);
