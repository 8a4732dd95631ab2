// Loads the BPF programs, and gives access to their slots and events.
#include "trace/kernel.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "gcpausesnoop.skel.h"
#include "trace/uprobes.h"
#include "util/log.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define SLOTS_BYTES (MAX_TARGETS * sizeof(struct slot))
#define MAX_BYTES_PER_DRAIN (2 * RING_BYTES)

struct kernel {
    struct gcpausesnoop_bpf *skeleton;
    struct ring_buffer *events;
    struct slot *slots;
    struct kernel_listener listener;
    size_t drained_bytes;
    uint32_t last_owner;
};

static int log_from_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
    AUTO_FREE char *text = NULL;
    if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0)
        return 0;
    for (char *rest = text, *line; (line = strsep(&rest, "\n")) && rest;)
        log_verbose("%s", line);
    return 0;
}

static int on_event(void *context, void *event, size_t size)
{
    struct kernel *kernel = context;
    kernel->listener.on_event(kernel->listener.context, event, size);
    // libbpf would go on for as long as events keep coming, and starve the main loop.
    kernel->drained_bytes += size;
    return kernel->drained_bytes > MAX_BYTES_PER_DRAIN ? -EAGAIN : 0;
}

static bool load(struct kernel *kernel)
{
    struct gcpausesnoop_bpf *skeleton = kernel->skeleton = gcpausesnoop_bpf__open();
    if (!skeleton)
        return false;
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return false;
    skeleton->rodata->pid_namespace_inode = namespace.st_ino;
    uprobes_prepare_program(skeleton->progs.on_uprobe);
    if (gcpausesnoop_bpf__load(skeleton) != 0 || gcpausesnoop_bpf__attach(skeleton) != 0)
        return false;
    void *slots =
        mmap(NULL, SLOTS_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(skeleton->maps.slots), 0);
    if (slots == MAP_FAILED)
        return false;
    kernel->slots = slots;
    kernel->events = ring_buffer__new(bpf_map__fd(skeleton->maps.events), on_event, kernel, NULL);
    return kernel->events;
}

static void unload(struct kernel *kernel)
{
    ring_buffer__free(kernel->events);
    if (kernel->slots)
        munmap(kernel->slots, SLOTS_BYTES);
    gcpausesnoop_bpf__destroy(kernel->skeleton);
    free(kernel);
}

struct kernel *kernel_load(struct kernel_listener listener)
{
    if (access(KERNEL_BTF, R_OK) != 0) {
        log_error("this kernel has no BTF (" KERNEL_BTF
                  "); mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF=y");
        return NULL;
    }
    libbpf_set_print(log_from_libbpf);
    struct kernel *kernel = allocate_zeroed(sizeof(*kernel));
    kernel->listener = listener;
    if (load(kernel)) {
        malloc_trim(0); // the kernel's BTF took megabytes
        return kernel;
    }
    if (errno == EPERM)
        log_error(
            "not permitted to load BPF programs; run as root in the host's user namespace, with CAP_BPF and "
            "CAP_PERFMON and without kernel lockdown");
    else
        log_error("cannot load the BPF programs: %s; Linux 5.15 or later with uprobes is needed, and -v "
                  "shows details",
                  strerror(errno));
    unload(kernel);
    return NULL;
}

int kernel_events_fd(const struct kernel *kernel)
{
    return bpf_map__fd(kernel->skeleton->maps.events);
}

void kernel_want_doorbell(struct kernel *kernel, bool wanted)
{
    __atomic_store_n(&kernel->skeleton->bss->doorbell, wanted ? DOORBELL_WANTED : DOORBELL_OFF,
                     __ATOMIC_SEQ_CST);
}

bool kernel_drain_events(struct kernel *kernel)
{
    kernel->drained_bytes = 0;
    ring_buffer__consume(kernel->events);
    return kernel->drained_bytes;
}

struct slot *kernel_enrol(struct kernel *kernel, int pidfd, unsigned index)
{
    struct slot *slot = &kernel->slots[index];
    if (++kernel->last_owner == 0)
        kernel->last_owner = 1;
    *slot = (struct slot){.owner = kernel->last_owner, .index = index};
    uint32_t enrolment[2] = {index, slot->owner};
    return bpf_map_update_elem(bpf_map__fd(kernel->skeleton->maps.enrolled), &pidfd, enrolment, BPF_ANY) == 0
               ? slot
               : NULL;
}

const struct bpf_program *kernel_uprobe_program(const struct kernel *kernel)
{
    return kernel->skeleton->progs.on_uprobe;
}
