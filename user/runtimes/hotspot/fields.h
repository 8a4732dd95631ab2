// The fields of Java objects, by name. Each read gives 0 for a null object, or one that has no such field.
// `name` must be a literal.
#pragma once

#include "runtimes/hotspot/jvm.h"

// In the class or one of its ancestors.
uint32_t fields_offset(struct jvm *jvm, uint64_t class, const char *name);

uint64_t fields_reference(struct jvm *jvm, uint64_t object, const char *name);
int32_t fields_int(struct jvm *jvm, uint64_t object, const char *name);
int64_t fields_long(struct jvm *jvm, uint64_t object, const char *name);

// A static field of the class itself, from JDK 10.
uint64_t fields_static_reference(struct jvm *jvm, uint64_t class, const char *name);
