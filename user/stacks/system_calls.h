// Says which system call a thread is blocked in, and on what.
#pragma once

#include "bpf/shared/events.h"
#include "model/record.h"
#include "process/process.h"

// Sets `blocked_in` and `path`, if the thread is in a system call.
void system_call_describe(const struct process *process, const struct thread_registers *registers,
                          struct thread *thread, struct arena *arena);
