// What can be found in a libjvm that has no symbols.
#pragma once

#include "runtimes/hotspot/jvm.h"

// Sets the three symbols, or none.
void stripped_find_safepoints(struct hotspot_symbols *symbols, const struct elf_image *library);

// By the flag that chose it, in the table that is exported for debuggers.
enum collector stripped_find_collector(const struct jvm *jvm);
