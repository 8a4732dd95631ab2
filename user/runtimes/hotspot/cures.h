// The cure for each finding, as it fits one JVM.
#pragma once

#include "runtimes/hotspot/flags.h"

// Fills in the target's advice, and the sizes that that goes by: the heap's limit, and G1's region.
void cures_list(struct jvm *jvm, const flag_list *flags);
