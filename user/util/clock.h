// Durations come from the monotonic clock. The wall clock only says when something began.
#pragma once

#include <sys/time.h>
#include <time.h>

#include "util/base.h"

// The host's, which BPF programs read, even if we are in a time namespace.
int64_t clock_now_ns(void);

// The CPU time that this thread, and this process, have used.
int64_t clock_thread_cpu_ns(void);
int64_t clock_process_cpu_ns(void);

// Microseconds since 1970 at a moment on the monotonic clock.
int64_t clock_wall_us(int64_t monotonic_ns);

// A moment from clock_now_ns(), as a deadline on CLOCK_MONOTONIC. It is not for a length of time.
struct timespec clock_timespec(int64_t deadline_ns);

// A length of time.
struct timeval clock_timeval(int64_t ns);
