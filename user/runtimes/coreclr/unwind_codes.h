// Managed code describes its frames as Windows does on x86-64, on Linux too.
#pragma once

#include "runtimes/coreclr/code_map.h"
#include "symbols/unwind_rule.h"

// `is_at_call` says that `pc` is a return address. False if the codes are not understood.
bool unwind_codes_find_rule(const struct memory *memory, const struct managed_code *code, uint64_t pc,
                            bool is_at_call, struct unwind_rule *rule);
