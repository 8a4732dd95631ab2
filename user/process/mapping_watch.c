// Hears of new code mappings through perf's side-band records, which need no probe.
#include "process/mapping_watch.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/log.h"

#define PAGES_PER_CPU 16

struct mapping_watch {
    struct mapping_listener listener;
    int map_fd;
    bool had_records;
    struct perf_buffer *buffers;
};

struct mmap_record {
    struct perf_event_header header;
    uint32_t pid, tid; // in our PID namespace; 0 for a process outside it
    uint64_t address, length, offset;
    char path[];
};

static enum bpf_perf_event_ret on_record(void *context, int cpu, struct perf_event_header *header)
{
    (void)cpu;
    struct mapping_watch *watch = context;
    const struct mapping_listener *listener = &watch->listener;
    watch->had_records = true;
    const struct mmap_record *record = (const struct mmap_record *)header;
    if (header->type == PERF_RECORD_LOST)
        listener->overflowed(listener->context);
    else if (header->type == PERF_RECORD_MMAP && record->pid)
        listener->mapped(listener->context, (pid_t)record->pid, record->path);
    return LIBBPF_PERF_EVENT_CONT;
}

static bool may_open(const struct perf_event_attr *attributes)
{
    AUTO_CLOSE int fd =
        (int)syscall(SYS_perf_event_open, attributes, -1, sched_getcpu(), -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0;
}

// Once a user's perf quota is spent, buffers count as locked memory. Small ones do: an overflow means a scan.
static struct perf_buffer *open_buffers(struct mapping_watch *watch, struct perf_event_attr *attributes)
{
    struct perf_buffer *buffers = NULL;
    errno = EPERM;
    for (size_t pages = PAGES_PER_CPU; pages && !buffers && errno == EPERM; pages /= 2)
        buffers = perf_buffer__new_raw(watch->map_fd, pages, attributes, on_record, watch, NULL);
    return buffers;
}

static void explain_failure(const struct perf_event_attr *attributes)
{
    int error = errno;
    if (error == EPERM && may_open(attributes))
        log_error(
            "cannot watch for new processes: no more memory may be locked; raise ulimit -l to %ld or more, "
            "or kernel.perf_event_mlock_kb, or add CAP_IPC_LOCK",
            2 * sysconf(_SC_PAGESIZE) / 1024 * libbpf_num_possible_cpus());
    else
        log_error("cannot watch for new processes: perf_event_open: %s; this needs %s", strerror(error),
                  error == EACCES || error == EPERM
                      ? "CAP_PERFMON, or CAP_SYS_ADMIN where kernel.perf_event_paranoid is above 2"
                      : "a kernel with CONFIG_PERF_EVENTS");
}

struct mapping_watch *mapping_watch_new(struct mapping_listener listener)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .mmap = 1,
        .watermark = 1,
        .wakeup_watermark = 1,
    };
    struct mapping_watch *watch = allocate_zeroed(sizeof(*watch));
    watch->listener = listener;
    watch->map_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "mapping_watch", sizeof(int), sizeof(int),
                                   libbpf_num_possible_cpus(), NULL);
    if (watch->map_fd >= 0)
        watch->buffers = open_buffers(watch, &attributes);
    if (watch->buffers)
        return watch;
    explain_failure(&attributes);
    close_variable(&watch->map_fd);
    free(watch);
    return NULL;
}

int mapping_watch_fd(const struct mapping_watch *watch)
{
    return perf_buffer__epoll_fd(watch->buffers);
}

bool mapping_watch_drain(struct mapping_watch *watch)
{
    watch->had_records = false;
    perf_buffer__consume(watch->buffers);
    return watch->had_records;
}
