// Whether a call has returned, on x86-64.
#pragma once

// The first is for a function's entry. The second is where the call that was made at that stack pointer is to
// return, if it is still going.
#define RETURN_ADDRESS_AT_ENTRY(regs) user_u64(STACK_POINTER(regs))
#define RETURN_ADDRESS_NOW(regs, call_sp) user_u64(call_sp)
