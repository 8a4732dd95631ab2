// Finds the safepoint functions of a libjvm that has no symbols.
#pragma once

#include "runtime/hotspot/symbols.h"

// Sets the three symbols, or none.
void stripped_find_safepoints(struct hotspot_symbols *symbols, const struct elf_image *library);
