// Loads the BPF programs, and gives access to their events and what they keep.
#include "kernel/kernel.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bpf/shared/process_state.h"
#include "gcpausesnoop.skel.h"
#include "gcpausesnoop_old.skel.h"
#include "kernel/features.h"
#include "kernel/uprobes.h"
#include "util/base.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/transient_error.h"

#define KERNEL_BTF "/sys/kernel/btf/vmlinux"
#define STATES_BYTES (MAX_PROCESSES * sizeof(struct process_state))
#define HARVEST_BATCH 64
#define MAX_BYTES_PER_DRAIN RING_BYTES

struct kernel {
    struct gcpausesnoop_bpf *skeleton;
    bool is_old;
    struct bpf_link *enrolling, *freeing; // on an old one
    struct ring_buffer *events;
    struct process_state *processes;
    struct kernel_listener listener;
    size_t drained_bytes;
    uint32_t last_generation;
    pthread_mutex_t snapshot_mutex;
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

// The build for old kernels has every name of the other, and the same variables, so one skeleton serves both.
static bool open_build(struct kernel *kernel)
{
    struct gcpausesnoop_bpf *skeleton = kernel->skeleton = allocate_zeroed(sizeof(*skeleton));
    if (gcpausesnoop_bpf__create_skeleton(skeleton) != 0)
        return false;
    kernel->is_old = features_need_old_build();
    log_verbose("loading the programs for %s",
                kernel->is_old ? "kernels before Linux 5.15" : "current kernels");
    if (kernel->is_old)
        skeleton->skeleton->data = gcpausesnoop_old__elf_bytes(&skeleton->skeleton->data_sz);
    return bpf_object__open_skeleton(skeleton->skeleton, NULL) == 0;
}

static struct bpf_link *attach_by_name(const struct kernel *kernel, const char *name)
{
    return bpf_program__attach(bpf_object__find_program_by_name(kernel->skeleton->obj, name));
}

static bool load(struct kernel *kernel, enum lock_source lock_source, bool is_light)
{
    if (!open_build(kernel))
        return false;
    struct gcpausesnoop_bpf *skeleton = kernel->skeleton;
    struct stat namespace;
    if (stat("/proc/self/ns/pid", &namespace) != 0)
        return false;
    skeleton->rodata->page_bytes = getpagesize();
    skeleton->rodata->pid_namespace_inode = namespace.st_ino;
    skeleton->rodata->locks_from_scheduler = lock_source != LOCKS_FROM_FUTEX_CALLS;
    skeleton->rodata->sums_lock_waits = lock_source != LOCKS_OFF;
    bpf_program__set_autoload(skeleton->progs.on_futex_enter, lock_source == LOCKS_FROM_FUTEX_CALLS);
    bpf_program__set_autoload(skeleton->progs.on_futex_exit, lock_source == LOCKS_FROM_FUTEX_CALLS);
    bpf_program__set_autoload(skeleton->progs.reset_threads, is_light);
    bpf_program__set_autoattach(skeleton->progs.on_switch, !is_light);
    bpf_program__set_autoattach(skeleton->progs.on_page_cache_miss, !is_light);
    skeleton->bss->switches_since_ns = !is_light;
    uprobes_prepare_programs(skeleton->obj);
    if (gcpausesnoop_bpf__load(skeleton) != 0 || gcpausesnoop_bpf__attach(skeleton) != 0)
        return false;
    if (kernel->is_old && (!(kernel->freeing = attach_by_name(kernel, "on_task_free")) ||
                           !(kernel->enrolling = attach_by_name(kernel, "enrol_processes"))))
        return false;
    void *processes = mmap(NULL, STATES_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED,
                           bpf_map__fd(skeleton->maps.processes), 0);
    if (processes == MAP_FAILED)
        return false;
    kernel->processes = processes;
    kernel->events = ring_buffer__new(bpf_map__fd(skeleton->maps.events), on_event, kernel, NULL);
    return kernel->events;
}

// A mount that is attached nowhere: no other process sees it, and it goes when the descriptor is closed.
static int open_tracefs(void)
{
    if (access("/sys/kernel/tracing/events", F_OK) == 0)
        return open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    AUTO_CLOSE int context_fd = fsopen("tracefs", FSOPEN_CLOEXEC);
    if (context_fd < 0 || fsconfig(context_fd, FSCONFIG_CMD_CREATE, NULL, NULL, 0) != 0)
        return -1;
    return fsmount(context_fd, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

// `name` is as in "syscalls/sys_enter_futex". NULL and errno on failure.
static struct bpf_link *tracepoint_attach(const struct bpf_program *program, const char *name)
{
    char path[128], id[32] = {0};
    snprintf(path, sizeof(path), "events/%s/id", name);
    AUTO_CLOSE int tracefs_fd = open_tracefs();
    AUTO_CLOSE int id_fd = tracefs_fd < 0 ? -1 : openat(tracefs_fd, path, O_RDONLY | O_CLOEXEC);
    if (id_fd < 0 || read(id_fd, id, sizeof(id) - 1) <= 0)
        return NULL;
    struct perf_event_attr attributes = {
        .size = sizeof(attributes), .type = PERF_TYPE_TRACEPOINT, .config = strtoull(id, NULL, 10)};
    // A program on one CPU's event runs on all of them.
    int event_fd = (int)syscall(SYS_perf_event_open, &attributes, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
    return event_fd < 0 ? NULL : bpf_program__attach_perf_event(program, event_fd);
}

static bool attach_to_futex_calls(struct gcpausesnoop_bpf *skeleton)
{
    return (skeleton->links.on_futex_exit =
                tracepoint_attach(skeleton->progs.on_futex_exit, "syscalls/sys_exit_futex")) &&
           (skeleton->links.on_futex_enter =
                tracepoint_attach(skeleton->progs.on_futex_enter, "syscalls/sys_enter_futex"));
}

static void unload(struct kernel *kernel)
{
    ring_buffer__free(kernel->events);
    if (kernel->processes)
        munmap(kernel->processes, STATES_BYTES);
    bpf_link__destroy(kernel->enrolling);
    bpf_link__destroy(kernel->freeing);
    gcpausesnoop_bpf__destroy(kernel->skeleton);
    free(kernel);
}

static bool explain_failed_load(const struct kernel *kernel, int error)
{
    const struct gcpausesnoop_bpf *skeleton = kernel->skeleton;
    if (error == ENOSYS)
        return log_error("this kernel lacks the bpf system call; use one with CONFIG_BPF_SYSCALL=y");
    if (error == EPERM)
        return log_error("not permitted to load BPF programs; run as root in the host's user namespace, with "
                         "CAP_BPF and CAP_PERFMON and without kernel lockdown%s",
                         kernel->is_old ? ", and on this kernel with a memlock limit of 64M (ulimit -l 65536)"
                                        : "");
    // Out of memory or descriptors, every probe would fail too.
    bool can_probe = skeleton->obj && error != ENOMEM && error != EMFILE && error != ENFILE;
    AUTO_FREE char *lacking = can_probe ? features_lacking(skeleton->obj) : NULL;
    if (lacking)
        return log_error("this kernel lacks %s; a distribution's Linux 5.10 or later has all that is needed",
                         lacking);
    return log_error("cannot load the BPF programs: %s; %s-v shows details", strerror(error),
                     can_probe ? "no kernel feature was found lacking, and " : "");
}

struct kernel *kernel_load(enum lock_source lock_source, bool is_light, struct kernel_listener listener)
{
    if (access(KERNEL_BTF, R_OK) != 0) {
        log_error("this kernel has no BTF (" KERNEL_BTF
                  "); mount /sys, or use a kernel with CONFIG_DEBUG_INFO_BTF=y");
        return NULL;
    }
    libbpf_set_print(log_from_libbpf);
    struct kernel *kernel = allocate_zeroed(sizeof(*kernel));
    kernel->listener = listener;
    pthread_mutex_init(&kernel->snapshot_mutex, NULL);
    bool loaded = load(kernel, lock_source, is_light);
    if (loaded && (lock_source != LOCKS_FROM_FUTEX_CALLS || attach_to_futex_calls(kernel->skeleton))) {
        malloc_trim(0); // the kernel's BTF took megabytes
        return kernel;
    }
    if (loaded)
        log_error(
            "cannot attach to the futex tracepoints: %s; they need %s, so try without --lock-probe futex",
            strerror(errno),
            errno == EPERM ? "CAP_SYS_ADMIN or a mounted tracefs" : "CONFIG_FTRACE_SYSCALLS");
    else
        explain_failed_load(kernel, errno);
    unload(kernel);
    return NULL;
}

int kernel_events_fd(const struct kernel *kernel)
{
    return bpf_map__fd(kernel->skeleton->maps.events);
}

void kernel_request_wakeup(struct kernel *kernel, bool wanted)
{
    __atomic_store_n(&kernel->skeleton->bss->wakeup_request, wanted ? WAKEUP_WANTED : WAKEUP_OFF,
                     __ATOMIC_SEQ_CST);
}

bool kernel_drain_events(struct kernel *kernel)
{
    kernel->drained_bytes = 0;
    ring_buffer__consume(kernel->events);
    return kernel->drained_bytes;
}

// The kernel side sums into one map while we empty the other.
void kernel_harvest_locks(struct kernel *kernel)
{
    struct gcpausesnoop_bpf *skeleton = kernel->skeleton;
    if (!__atomic_exchange_n(&skeleton->bss->has_lock_waits, false, __ATOMIC_SEQ_CST))
        return;
    bool was_second = __atomic_fetch_xor(&skeleton->bss->uses_second_wait_map, 1, __ATOMIC_SEQ_CST);
    int map_fd = bpf_map__fd(was_second ? skeleton->maps.second_waits : skeleton->maps.first_waits);
    // A wait's stack sample comes before its sum.
    kernel_drain_events(kernel);
    struct lock_key keys[HARVEST_BATCH];
    struct lock_waits sums[HARVEST_BATCH];
    uint32_t position = 0;
    for (int error = 0, batches = 0; !error && batches <= MAX_LOCK_KEYS; batches++) {
        uint32_t count = HARVEST_BATCH;
        error = bpf_map_lookup_and_delete_batch(map_fd, batches ? &position : NULL, &position, keys, sums,
                                                &count, NULL);
        for (uint32_t i = 0; i < count && (!error || error == -ENOENT); i++) {
            struct lock_waits_event event = {{.type = EVENT_LOCK_WAITS,
                                              .process_index = keys[i].process_index,
                                              .generation = keys[i].generation},
                                             keys[i],
                                             sums[i]};
            kernel->listener.on_event(kernel->listener.context, &event.header, sizeof(event));
        }
    }
}

// Reading the iterator is what runs it. It walks the whole host, because a walk of one process ends early if
// the thread that it has reached exits.
static bool visit_threads(const struct bpf_link *iterator)
{
    AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(iterator));
    char nothing;
    return fd >= 0 && read(fd, &nothing, sizeof(nothing)) == 0;
}

bool kernel_prepare_threads(const struct kernel *kernel)
{
    return visit_threads(kernel->skeleton->links.allocate_threads);
}

int64_t kernel_switches_since_ns(const struct kernel *kernel)
{
    return (int64_t)__atomic_load_n(&kernel->skeleton->bss->switches_since_ns, __ATOMIC_SEQ_CST);
}

static void set_switches_since(struct kernel *kernel, int64_t since_ns)
{
    __atomic_store_n(&kernel->skeleton->bss->switches_since_ns, since_ns, __ATOMIC_SEQ_CST);
}

bool kernel_watch_scheduler(struct kernel *kernel)
{
    struct gcpausesnoop_bpf *skeleton = kernel->skeleton;
    if (!visit_threads(skeleton->links.reset_threads) ||
        !(skeleton->links.on_switch = bpf_program__attach(skeleton->progs.on_switch)))
        return false;
    skeleton->links.on_page_cache_miss = bpf_program__attach(skeleton->progs.on_page_cache_miss);
    set_switches_since(kernel, clock_now_ns());
    return true;
}

static bool is_following(const struct kernel *kernel)
{
    return __atomic_load_n(&kernel->skeleton->bss->reasons_to_follow, __ATOMIC_SEQ_CST);
}

bool kernel_leave_scheduler(struct kernel *kernel)
{
    struct gcpausesnoop_bpf *skeleton = kernel->skeleton;
    int64_t since_ns = kernel_switches_since_ns(kernel);
    if (is_following(kernel))
        return false;
    // From here no probe begins what only a switch can end, but one may just have.
    set_switches_since(kernel, 0);
    if (is_following(kernel)) {
        set_switches_since(kernel, since_ns);
        return false;
    }
    bpf_link__destroy(skeleton->links.on_switch);
    bpf_link__destroy(skeleton->links.on_page_cache_miss);
    skeleton->links.on_switch = skeleton->links.on_page_cache_miss = NULL;
    visit_threads(skeleton->links.reset_threads);
    return true;
}

static bool enrol_by_pidfd(const struct kernel *kernel, int pidfd, const uint32_t enrolment[2])
{
    // EAGAIN means that another program gave the task its first storage at that very moment.
    for (int tries = 0; !tries || (tries < 3 && errno == EAGAIN); tries++)
        if (bpf_map_update_elem(bpf_map__fd(kernel->skeleton->maps.enrolled), &pidfd, enrolment, BPF_ANY) ==
            0)
            return true;
    return false;
}

// The pid was still the process's own if that has not exited afterwards.
static bool enrol_by_pid(const struct kernel *kernel, uint64_t pid, int pidfd, const uint32_t enrolment[2])
{
    int map_fd = bpf_map__fd(kernel->skeleton->maps.enrolled);
    if (bpf_map_update_elem(map_fd, &pid, enrolment, BPF_ANY) != 0)
        return false;
    int error = visit_threads(kernel->enrolling) ? ESRCH : errno;
    bool was_taken = bpf_map_delete_elem(map_fd, &pid) != 0;
    bool has_exited = poll(&(struct pollfd){.fd = pidfd, .events = POLLIN}, 1, 0) > 0;
    errno = error;
    return was_taken && !has_exited;
}

struct process_state *kernel_enrol(struct kernel *kernel, pid_t pid, int pidfd, unsigned index)
{
    struct process_state *state = &kernel->processes[index];
    if (++kernel->last_generation == 0)
        kernel->last_generation = 1;
    *state = (struct process_state){.generation = kernel->last_generation, .index = index};
    uint32_t enrolment[2] = {index, state->generation};
    if (kernel->is_old ? enrol_by_pid(kernel, pid, pidfd, enrolment)
                       : enrol_by_pidfd(kernel, pidfd, enrolment))
        return state;
    state->generation = 0;
    return NULL;
}

void kernel_dismiss(struct kernel *kernel, int pidfd, struct process_state *state)
{
    // An enrolment costs its process a lookup at each switch. After an exec, it may be a successor's.
    int map_fd = bpf_map__fd(kernel->skeleton->maps.enrolled);
    uint32_t enrolment[2];
    if (!kernel->is_old && bpf_map_lookup_elem(map_fd, &pidfd, enrolment) == 0 &&
        enrolment[0] == state->index)
        bpf_map_delete_elem(map_fd, &pidfd);
    state->generation = 0;
    uint64_t place_plus_one = __atomic_exchange_n(&state->place_plus_one, 0, __ATOMIC_SEQ_CST);
    if (place_plus_one)
        __atomic_fetch_sub(&kernel->skeleton->bss->by_process_id[place_plus_one - 1], 1, __ATOMIC_SEQ_CST);
    __atomic_fetch_sub(&kernel->skeleton->bss->reasons_to_follow,
                       __atomic_exchange_n(&state->reasons_to_follow, 0, __ATOMIC_SEQ_CST), __ATOMIC_SEQ_CST);
}

bool kernel_attach_probes(const struct kernel *kernel, const char *program, const struct probe_list *probes,
                          const struct process_state *state, struct uprobes *uprobes)
{
    const struct bpf_object *object = kernel->skeleton->obj;
    return uprobes_attach(uprobes, bpf_object__find_program_by_name(object, program), probes, state,
                          bpf_object__find_map_by_name(object, "probe_tables"));
}

int kernel_sample_filter_fd(const struct kernel *kernel)
{
    return bpf_program__fd(kernel->skeleton->progs.on_profile_sample);
}

void kernel_set_site(const struct kernel *kernel, const struct process_state *state, uint64_t path,
                     struct site_node node)
{
    bpf_map_update_elem(bpf_map__fd(kernel->skeleton->maps.sites),
                        &(struct site_key){path, state->generation}, &node, BPF_ANY);
}

// From Linux 6.1 an iterator can visit just one process or thread. Before that it walks the host's.
static int open_task_iterator(const struct gcpausesnoop_bpf *skeleton, pid_t pid, pid_t tid)
{
    union bpf_iter_link_info only = {.task = {.tid = tid, .pid = tid ? 0 : pid}};
    LIBBPF_OPTS(bpf_link_create_opts, options, .iter_info = &only, .iter_info_len = sizeof(only));
    AUTO_CLOSE int link_fd =
        bpf_link_create(bpf_program__fd(skeleton->progs.snapshot_threads), 0, BPF_TRACE_ITER, &options);
    return bpf_iter_create(link_fd >= 0 ? link_fd : bpf_link__fd(skeleton->links.snapshot_threads));
}

static snapshot_list iterate(struct kernel *kernel, const struct process_state *state, pid_t pid, pid_t tid,
                             struct adoption adoption, struct arena *arena)
{
    snapshot_list threads = {0};
    int fd = transient_error_check(open_task_iterator(kernel->skeleton, pid, tid));
    if (fd < 0)
        return threads;
    AUTO_FCLOSE FILE *iterator = must(fdopen(fd, "r"));
    pthread_mutex_lock(&kernel->snapshot_mutex);
    kernel->skeleton->bss->snapshot_generation = state->generation;
    kernel->skeleton->bss->snapshot_tid = tid;
    kernel->skeleton->bss->adoption = adoption;
    for (struct thread_snapshot thread;
         threads.count < MAX_SNAPSHOT_THREADS && fread(&thread, sizeof(thread), 1, iterator);)
        *list_append(arena, &threads) = thread;
    pthread_mutex_unlock(&kernel->snapshot_mutex);
    return threads;
}

snapshot_list kernel_snapshot(struct kernel *kernel, const struct process_state *state, pid_t pid, pid_t tid,
                              struct arena *arena)
{
    return iterate(kernel, state, pid, tid, (struct adoption){0}, arena);
}

void kernel_adopt_wait(struct kernel *kernel, const struct process_state *state,
                       const struct thread_snapshot *thread, uint64_t mark)
{
    AUTO_ARENA struct arena arena = {0};
    struct adoption adoption = {thread->waits_on, thread->waiting_since_ns, thread->switches, mark};
    adoption.key.generation = state->generation;
    adoption.key.process_index = state->index;
    iterate(kernel, state, 0, (pid_t)thread->identity.tid, adoption, &arena);
}
