// Catches a thread that is running, with one profiling interrupt. The thread is not stopped.
#pragma once

#include <sys/types.h>

#include "bpf/shared.h"
#include "util/base.h"

// Fills in the registers and the stack. `filter_fd` is a BPF program that may drop samples. False if the
// thread did not run for long enough in that time.
bool profile_sample(pid_t tid, int filter_fd, int timeout_ms, struct capture *capture);
