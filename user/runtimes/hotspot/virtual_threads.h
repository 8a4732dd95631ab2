// A JVM's virtual threads, from JDK 21: what they wait for, and their carriers.
#pragma once

#include "runtimes/hotspot/jvm.h"

// Gives the target its table, if this JVM can have them.
void virtual_threads_prepare(struct jvm *jvm);
