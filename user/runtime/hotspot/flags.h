// The JVM's flags, by the table that it exports for debuggers.
#pragma once

#include "runtime/hotspot/jvm.h"

enum flag_state {
    FLAG_ABSENT, // from this release, or from what can be read of it
    FLAG_OFF,
    FLAG_ON,
};

// For a boolean flag, such as "UseG1GC". Each call walks the table.
enum flag_state flags_read(const struct jvm *jvm, const char *name);
