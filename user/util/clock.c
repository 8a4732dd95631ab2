// The monotonic clock, and its conversion to the wall clock.
#include "util/clock.h"

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return read_ns(CLOCK_MONOTONIC);
}

int64_t clock_thread_cpu_ns(void)
{
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_process_cpu_ns(void)
{
    return read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

int64_t clock_wall_us(int64_t monotonic_ns)
{
    // Being preempted between the two clocks would shift the result.
    for (int tries_left = 3;; tries_left--) {
        int64_t before_ns = clock_now_ns(), wall_ns = read_ns(CLOCK_REALTIME);
        if (clock_now_ns() - before_ns < 5 * NS_PER_US || !tries_left)
            return (wall_ns - before_ns + monotonic_ns) / NS_PER_US;
    }
}

struct timespec clock_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

struct timeval clock_timeval(int64_t ns)
{
    return (struct timeval){.tv_sec = ns / NS_PER_S, .tv_usec = ns % NS_PER_S / NS_PER_US};
}
