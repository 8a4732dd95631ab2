// The monotonic clock, and its conversion to the wall clock.
#include "util/clock.h"

#include <pthread.h>
#include <sys/stat.h>

#define WALL_ERROR_NS (5 * NS_PER_US)

// How far our time namespace's monotonic clock is ahead of the host's.
static int64_t namespace_offset_ns;

static void read_namespace_offset(void)
{
    // The file describes our children's namespace, which after an unshare is not yet ours.
    struct stat own, childrens;
    if (stat("/proc/self/ns/time", &own) != 0 || stat("/proc/self/ns/time_for_children", &childrens) != 0 ||
        own.st_ino != childrens.st_ino)
        return;
    AUTO_FCLOSE FILE *offsets = fopen("/proc/self/timens_offsets", "re");
    char line[128], *rest;
    if (!offsets || !fgets(line, sizeof(line), offsets) || !text_starts_with(line, "monotonic"))
        return;
    int64_t seconds = strtoll(line + strlen("monotonic"), &rest, 10);
    namespace_offset_ns = seconds * NS_PER_S + strtoll(rest, NULL, 10);
}

static int64_t offset_ns(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_namespace_offset);
    return namespace_offset_ns;
}

static int64_t read_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
    return read_ns(CLOCK_MONOTONIC) - offset_ns();
}

int64_t clock_thread_cpu_ns(void)
{
    return read_ns(CLOCK_THREAD_CPUTIME_ID);
}

int64_t clock_process_cpu_ns(void)
{
    return read_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static int64_t measure_wall_offset_ns(void)
{
    // Being preempted between the two clocks would shift the result.
    for (int tries_left = 3;; tries_left--) {
        int64_t before_ns = clock_now_ns(), wall_ns = read_ns(CLOCK_REALTIME);
        if (clock_now_ns() - before_ns < WALL_ERROR_NS || !tries_left)
            return wall_ns - before_ns;
    }
}

// The offset changes only when the clock is set, so one moment has one time in every record.
int64_t clock_wall_us(int64_t monotonic_ns)
{
    static _Atomic int64_t known_ns;
    int64_t measured_ns = measure_wall_offset_ns();
    if (llabs(measured_ns - known_ns) > WALL_ERROR_NS)
        known_ns = measured_ns;
    return (known_ns + monotonic_ns) / NS_PER_US;
}

struct timespec clock_timespec(int64_t deadline_ns)
{
    int64_t ns = add_saturating(deadline_ns, offset_ns());
    ns = MAX(ns, 0);
    return (struct timespec){.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
}

struct timeval clock_timeval(int64_t ns)
{
    return (struct timeval){.tv_sec = ns / NS_PER_S, .tv_usec = ns % NS_PER_S / NS_PER_US};
}
