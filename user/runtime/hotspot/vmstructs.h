// The table in which HotSpot describes its own structures for debuggers. Even stripped builds export it.
#pragma once

#include "runtime/hotspot/symbols.h"

struct vmstructs {
    LIST_OF(struct vm_field {
        const char *type;
        const char *name;
        uint64_t offset;
        uint64_t address; // of a static field
    })
    fields;
    struct arena arena;
};

// While the library is still being initialised, the table is empty or incomplete.
void vmstructs_read(struct vmstructs *table, const struct memory *memory,
                    const struct hotspot_symbols *symbols);
void vmstructs_free(struct vmstructs *table);

// The address of a static field, or 0.
uint64_t vmstructs_static(const struct vmstructs *table, const char *type, const char *name);
