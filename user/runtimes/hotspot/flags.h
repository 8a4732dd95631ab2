// The JVM's flags, by the table that it exports for debuggers.
#pragma once

#include "runtimes/hotspot/jvm.h"

enum flag_state {
    FLAG_ABSENT, // from this release, or from what can be read of it
    FLAG_OFF,
    FLAG_ON,
};

struct flag {
    const char *name;
    uint64_t address; // of its value
};

typedef LIST_OF(struct flag) flag_list;

flag_list flags_list(const struct jvm *jvm, struct arena *arena);

// 0 if there is no such flag.
uint64_t flags_address(const flag_list *flags, const char *name);

// For a boolean flag, such as "UseG1GC".
enum flag_state flags_read(const struct jvm *jvm, const flag_list *flags, const char *name);
