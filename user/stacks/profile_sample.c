// Catches a thread that is running, with one profiling interrupt.
#include "stacks/profile_sample.h"

#include <linux/perf_event.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "arch.h"

#define PERIOD_NS (250 * NS_PER_US)
#define RING_DATA_BYTES (2 * STACK_COPY_BYTES)

struct sample_record {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t fp, sp, pc;
    uint64_t stack_size;
    uint8_t stack[STACK_COPY_BYTES];
    uint64_t valid_stack_size;
};

static bool take_first(const struct perf_event_mmap_page *ring, struct capture *capture)
{
    const struct sample_record *sample = (const void *)((const char *)ring + ring->data_offset);
    if (__atomic_load_n(&ring->data_head, __ATOMIC_ACQUIRE) < sizeof(*sample) ||
        sample->header.type != PERF_RECORD_SAMPLE || sample->header.size != sizeof(*sample))
        return false;
    capture->registers.pc = sample->pc;
    capture->registers.sp = capture->stack_address = sample->sp;
    capture->registers.fp = sample->fp;
    capture->registers.syscall = -1;
    capture->stack_bytes = MIN(sample->valid_stack_size, STACK_COPY_BYTES);
    memcpy(capture->stack, sample->stack, capture->stack_bytes);
    return true;
}

bool profile_sample(pid_t tid, int filter_fd, int timeout_ms, struct capture *capture)
{
    struct perf_event_attr attributes = {
        .size = sizeof(attributes),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_TASK_CLOCK,
        .sample_period = PERIOD_NS,
        .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = ARCH_PERF_REGISTERS,
        .sample_stack_user = STACK_COPY_BYTES,
        .wakeup_events = 1,
        .disabled = 1,
    };
    AUTO_CLOSE int fd = (int)syscall(SYS_perf_event_open, &attributes, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    size_t ring_bytes = getpagesize() + MAX(RING_DATA_BYTES, getpagesize());
    // A writable ring keeps its first record.
    void *ring = fd < 0 ? MAP_FAILED : mmap(NULL, ring_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return false;
    if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, filter_fd) == 0 && ioctl(fd, PERF_EVENT_IOC_ENABLE, 0) == 0)
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms);
    ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
    bool taken = take_first(ring, capture);
    munmap(ring, ring_bytes);
    return taken;
}
