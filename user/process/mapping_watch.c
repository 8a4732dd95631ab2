// Hears of new code mappings through perf's side-band records, which need no probe.
#include "process/mapping_watch.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/perf_event.h>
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
        watch->buffers =
            perf_buffer__new_raw(watch->map_fd, PAGES_PER_CPU, &attributes, on_record, watch, NULL);
    if (watch->buffers)
        return watch;
    log_error("cannot watch for new processes: perf_event_open: %s; this needs %s", strerror(errno),
              errno == EACCES || errno == EPERM
                  ? "CAP_PERFMON, or CAP_SYS_ADMIN where kernel.perf_event_paranoid is above 2"
                  : "a kernel with CONFIG_PERF_EVENTS");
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
