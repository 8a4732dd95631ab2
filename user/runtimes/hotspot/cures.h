// The cure for each finding, as it fits one JVM.
#pragma once

#include "runtimes/hotspot/flags.h"

// Fills in the target's advice, and its heap's limit.
void cures_list(struct jvm *jvm, const flag_list *flags);
