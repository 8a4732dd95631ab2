// Unwinds code that has no tables.
#pragma once

#include "symbols/unwind_rule.h"
#include "util/memory.h"

// `is_at_call` says that `pc` is a return address. False if no way to a return can be followed.
bool epilogue_find_rule(const struct memory *file, uint64_t pc, bool is_at_call, struct unwind_rule *rule);
