// A JVM's threads: what each is for, and what it is called.
#include "runtimes/hotspot/threads.h"

#include <time.h>
#include <unistd.h>
#include <unistr.h>

#include "kernel/process_state.h"
#include "util/clock.h"

#define MAX_THREADS 32768
#define REMEMBERED_NAMES 64
#define MAX_NAME_BYTES 256
// For a name that a collection is moving.
#define NAME_RETRIES 10
#define NAME_RETRY_NS (10 * NS_PER_MS)

static const struct {
    enum hotspot_symbol vtable;
    enum thread_role role;
} thread_classes[] = {
    // A safepoint must stop the JVM's own Java threads too.
    {SYM_JAVA_THREAD_CLASS, ROLE_APPLICATION},
    {SYM_COMPILER_THREAD_CLASS, ROLE_APPLICATION},
    {SYM_SERVICE_THREAD_CLASS, ROLE_APPLICATION},
    {SYM_AGENT_THREAD_CLASS, ROLE_APPLICATION},
    {SYM_SWEEPER_THREAD_CLASS, ROLE_APPLICATION},
    {SYM_VM_THREAD_CLASS, ROLE_PAUSE_RUNNER},
    {SYM_WORKER_CLASS, ROLE_GC},
    {SYM_GANG_WORKER_CLASS, ROLE_GC},
    {SYM_YIELDING_WORKER_CLASS, ROLE_GC},
    {SYM_TASK_THREAD_CLASS, ROLE_GC},
    {SYM_CMS_THREAD_CLASS, ROLE_GC},
    {SYM_MARK_THREAD_CLASS, ROLE_GC},
    {SYM_G1_MARK_THREAD_CLASS, ROLE_GC},
    {SYM_SHENANDOAH_THREAD_CLASS, ROLE_GC},
    {SYM_SHENANDOAH_GEN_THREAD_CLASS, ROLE_GC},
    {SYM_Z_DRIVER_CLASS, ROLE_GC},
    {SYM_X_DRIVER_CLASS, ROLE_GC},
    {SYM_Z_MINOR_DRIVER_CLASS, ROLE_GC},
    {SYM_Z_MAJOR_DRIVER_CLASS, ROLE_GC},
};

_Static_assert(COUNT_OF(thread_classes) <= MAX_THREAD_CLASSES, "the kernel side has too little room");

// For threads that have exited, or whose object is being moved.
struct thread_names {
    uint32_t name_offset; // in java.lang.Thread
    struct remembered_name {
        uint32_t tid;
        uint64_t thread;
        char text[MAX_NAME_BYTES];
    } * remembered;
};

bool threads_find_pointer(struct jvm *jvm)
{
    uint64_t thread = memory_u64(jvm->memory, jvm_address(jvm, SYM_VM_THREAD));
    uint64_t os_thread = memory_u64(jvm->memory, thread + jvm->layout.os_thread);
    uint64_t descriptor = memory_u64(jvm->memory, os_thread + jvm->layout.os_thread_pthread);
    const struct target *target = jvm->target;
    struct key_place place;
    if (!target->knows_descriptor || !target->libc->find_key(jvm->memory, descriptor, thread, &place))
        return false;
    struct hotspot_config *config = jvm_config(jvm);
    config->thread_offset = place.offset - target->descriptor_bytes_below;
    config->thread_key_plus_one = place.key_plus_one;
    // Threads that attach to the JVM lack this.
    if (place.start_argument_offset)
        config->start_argument_offset = place.start_argument_offset - target->descriptor_bytes_below;
    return true;
}

static void prepare_states(struct jvm *jvm)
{
    const struct layout *layout = &jvm->layout;
    struct hotspot_config *config = jvm_config(jvm);
    if (!layout_has(layout->thread_state) || !layout_bit(layout->state_in_native) ||
        !layout_bit(layout->state_blocked)) {
        target_lacks(jvm->target, "late_thread", "this build does not describe its threads' states");
        return;
    }
    config->thread_state_offset = layout->thread_state;
    config->safe_states = layout_bit(layout->state_uninitialized) | layout_bit(layout->state_new) |
                          layout_bit(layout->state_starting) | layout_bit(layout->state_in_native) |
                          layout_bit(layout->state_blocked);
}

void threads_prepare(struct jvm *jvm)
{
    struct hotspot_config *config = jvm_config(jvm);
    jvm->thread_names = allocate_zeroed(sizeof(*jvm->thread_names));
    for (size_t i = 0, count = 0; i < COUNT_OF(thread_classes); i++) {
        if (!jvm_has(jvm, thread_classes[i].vtable))
            continue;
        config->thread_classes[count].vtable =
            jvm_address(jvm, thread_classes[i].vtable) + VTABLE_HEADER_BYTES;
        config->thread_classes[count++].role = thread_classes[i].role;
    }
    prepare_states(jvm);
    if (!config->thread_offset)
        target_lacks(jvm->target, "threads",
                     "its C library keeps thread data where this version cannot find it, "
                     "so there are no CPU times or Java thread names");
}

void threads_release(struct jvm *jvm)
{
    if (jvm->thread_names)
        free(jvm->thread_names->remembered);
    free(jvm->thread_names);
}

typedef LIST_OF(uint64_t) address_list;

static address_list threads_list(const struct jvm *jvm, struct arena *arena)
{
    const struct layout *layout = &jvm->layout;
    address_list threads = {0};
    if (!layout_has(layout->thread_list)) {
        for (uint64_t thread = memory_u64(jvm->memory, layout->first_thread);
             thread && threads.count < MAX_THREADS;
             thread = memory_u64(jvm->memory, thread + layout->next_thread))
            *list_append(arena, &threads) = thread;
        return threads;
    }
    uint64_t list = memory_u64(jvm->memory, layout->thread_list);
    size_t count = memory_u32(jvm->memory, list + layout->thread_list_length);
    size_t size = MIN(count, MAX_THREADS) * sizeof(uint64_t);
    threads.items = arena_allocate(arena, size);
    // A list is replaced, never changed, when a thread starts or ends.
    if (memory_read(jvm->memory, memory_u64(jvm->memory, list + layout->thread_list_threads), threads.items,
                    size) &&
        memory_u64(jvm->memory, layout->thread_list) == list)
        threads.count = size / sizeof(uint64_t);
    return threads;
}

uint64_t threads_at(const struct jvm *jvm, uint64_t thread_pointer)
{
    const struct hotspot_config *config = jvm_config(jvm);
    uint64_t word =
        config->thread_offset ? memory_u64(jvm->memory, thread_pointer + config->thread_offset) : 0;
    return config->thread_key_plus_one
               ? memory_u64(jvm->memory, word + (config->thread_key_plus_one - 1) * sizeof(uint64_t))
               : word;
}

static const char *read_java_name(const struct jvm *jvm, struct objects *objects, uint64_t object,
                                  struct arena *arena)
{
    uint64_t class = objects_find_ancestor(objects, objects_class_of(objects, object), "java.lang.Thread");
    if (!class)
        return NULL;
    if (!jvm->thread_names->name_offset)
        jvm->thread_names->name_offset = objects_field_offset(objects, class, "name");
    return objects_string(objects, objects_field(objects, object, jvm->thread_names->name_offset), arena);
}

// The kernel's is cut short: at its end, or in newer JDKs in its middle.
static bool agrees_with_kernel(const char *name, const struct thread_identity *identity)
{
    size_t room = sizeof(identity->comm) - 1;
    if (!name || strncmp(name, identity->comm, room) == 0)
        return name;
    size_t length = strlen(name), tail = room / 2 - 1;
    char abridged[sizeof(identity->comm)];
    snprintf(abridged, sizeof(abridged), "%.*s..%s", (int)room / 2, name, name + length - MIN(length, tail));
    return length > room && strncmp(abridged, identity->comm, room) == 0;
}

// Then it has only inherited the kernel's name, as the main thread has.
static bool is_named_as_process(const struct jvm *jvm, const struct thread_identity *identity)
{
    AUTO_ARENA struct arena arena = {0};
    return text_equals(process_read_file(&jvm->target->process, "comm", sizeof(identity->comm), NULL, &arena),
                       arena_printf(&arena, "%.15s\n", identity->comm));
}

// Another string can lie where a stale reference points. So where those cannot be followed, a name that the
// kernel's does not bear out must be reached without one, unless there is nothing better to call the thread.
static const char *read_application_name(struct jvm *jvm, const struct thread_identity *identity,
                                         bool seen_before, struct arena *arena)
{
    uint64_t handle = identity->runtime_thread + jvm->layout.thread_object;
    const char *name = read_java_name(jvm, &jvm->objects, objects_handle(&jvm->objects, handle), arena);
    if (!name || !jvm_meets_stale_references(jvm) || agrees_with_kernel(name, identity))
        return name;
    struct objects strict = jvm->objects;
    strict.refused_colours = memory_u64(jvm->memory, strict.forwarding.bad_colours);
    const char *sure = read_java_name(jvm, &strict, objects_handle(&strict, handle), arena);
    return sure || seen_before || !is_named_as_process(jvm, identity) ? sure : name;
}

enum thread_role threads_role(const struct jvm *jvm, uint64_t thread)
{
    uint64_t vtable = memory_u64(jvm->memory, thread);
    for (size_t i = 0; i < COUNT_OF(thread_classes); i++)
        if (hotspot_is_vtable(&jvm->symbols, thread_classes[i].vtable, vtable))
            return thread_classes[i].role;
    return ROLE_OTHER;
}

enum thread_role threads_role_of(struct target *target, struct thread_snapshot *thread)
{
    thread->identity.runtime_thread = threads_at(target->runtime_state, thread->registers.thread_pointer);
    return threads_role(target->runtime_state, thread->identity.runtime_thread);
}

bool threads_holds_pause_up(struct target *target, const struct thread_snapshot *snapshot)
{
    const struct jvm *jvm = target->runtime_state;
    uint64_t thread = threads_at(jvm, snapshot->registers.thread_pointer);
    uint32_t state = memory_u32(jvm->memory, thread + jvm->layout.thread_state);
    return threads_role(jvm, thread) == ROLE_APPLICATION && jvm_config(jvm)->thread_state_offset &&
           !java_thread_is_safe(jvm_config(jvm), state);
}

static bool is_alive(const struct jvm *jvm, uint32_t tid)
{
    AUTO_ARENA struct arena arena = {0};
    return faccessat(jvm->target->process.directory_fd, arena_printf(&arena, "task/%u", tid), F_OK, 0) == 0;
}

// ZGC moves objects at any time. The others do in a pause, and a long one is not worth waiting for.
static bool is_moving_briefly(const struct jvm *jvm)
{
    return jvm->collector == COLLECTOR_ZGC ||
           clock_now_ns() - process_state_pause(jvm->target->state).began_ns < NAME_RETRIES * NAME_RETRY_NS;
}

// Checking afterwards that the thread still lives rules out another one's taking its place in memory.
static const char *read_name(struct jvm *jvm, const struct thread_identity *identity, bool seen_before,
                             int retries, struct arena *arena)
{
    for (;; retries--) {
        uint32_t pause_count = process_state_pause_count(jvm->target->state);
        bool was_moving = is_moving_briefly(jvm);
        enum thread_role role = threads_role(jvm, identity->runtime_thread);
        const char *name = NULL;
        if (role == ROLE_APPLICATION)
            name = read_application_name(jvm, identity, seen_before, arena);
        else if (role != ROLE_OTHER)
            name = memory_text(jvm->memory,
                               memory_u64(jvm->memory, identity->runtime_thread + jvm->layout.thread_name),
                               MAX_NAME_BYTES, arena);
        // The object of a thread that has gone lasts until a collection, and then another may take its place.
        if (!is_alive(jvm, identity->tid)) {
            name = read_java_name(jvm, &jvm->objects, identity->runtime_object, arena);
            return agrees_with_kernel(name, identity) ? name : NULL;
        }
        if (name || role != ROLE_APPLICATION || seen_before || !retries ||
            (!was_moving && process_state_pause_count(jvm->target->state) == pause_count))
            return name;
        struct timespec delay = {.tv_nsec = NAME_RETRY_NS};
        nanosleep(&delay, NULL);
    }
}

static struct remembered_name *place_of(struct jvm *jvm, const struct thread_identity *identity)
{
    struct thread_names *names = jvm->thread_names;
    if (!names->remembered)
        names->remembered = allocate_zeroed(REMEMBERED_NAMES * sizeof(*names->remembered));
    return &names->remembered[identity->tid % REMEMBERED_NAMES];
}

static void remember(struct jvm *jvm, const struct thread_identity *identity, const char *name)
{
    struct remembered_name *remembered = place_of(jvm, identity);
    *remembered = (struct remembered_name){identity->tid, identity->runtime_thread, ""};
    snprintf(remembered->text, sizeof(remembered->text), "%s", name ? name : "");
}

static const char *recall_name(struct jvm *jvm, const struct thread_identity *identity, int retries,
                               struct arena *arena)
{
    const struct remembered_name *remembered = place_of(jvm, identity);
    bool seen_before = remembered->tid == identity->tid &&
                       (remembered->thread == identity->runtime_thread || !identity->runtime_thread);
    const char *name = read_name(jvm, identity, seen_before, retries, arena);
    if (!name && seen_before)
        name = arena_text(arena, remembered->text);
    remember(jvm, identity, name);
    return name && *name ? name : NULL;
}

const char *threads_name(struct target *target, const struct thread_identity *identity, struct arena *arena)
{
    return recall_name(target->runtime_state, identity, NAME_RETRIES, arena);
}

struct thread *threads_describe_stalled(struct jvm *jvm, const struct thread_identity *identity,
                                        const struct thread_name *copy, struct arena *arena)
{
    size_t length = MIN(copy->length, sizeof(copy->latin1));
    if (!length)
        return target_thread(jvm->target, identity, arena);
    uint8_t *text = arena_allocate(arena, 2 * length + 1), *end = text;
    for (size_t i = 0; i < length; i++)
        end += u8_uctomb(end, copy->latin1[i], 2);
    remember(jvm, identity, (const char *)text);
    // Another thread may have renamed it since an older copy.
    if (!copy->is_current)
        return target_thread(jvm->target, identity, arena);
    struct thread *thread = arena_allocate(arena, sizeof(*thread));
    *thread = (struct thread){.tid = {identity->tid, identity->tid}, .name = (const char *)text};
    return thread;
}

void threads_remember_names(struct jvm *jvm, const struct thread_snapshot *threads, size_t count)
{
    AUTO_ARENA struct arena arena = {0};
    for (size_t i = 0; i < MIN(count, REMEMBERED_NAMES); i++) {
        struct thread_identity identity = threads[i].identity;
        identity.runtime_thread = threads_at(jvm, threads[i].registers.thread_pointer);
        if (!recall_name(jvm, &identity, 0, &arena)) // so that it still gets its retries
            place_of(jvm, &identity)->tid = 0;
    }
}

void threads_complete_capture(struct target *target, struct capture *capture)
{
    const struct jvm *jvm = target->runtime_state;
    const struct hotspot_config *config = jvm_config(jvm);
    uint64_t thread = capture->thread.runtime_thread = threads_at(jvm, capture->registers.thread_pointer);
    if (!config->anchor_offset || threads_role(jvm, thread) != ROLE_APPLICATION)
        return;
    memory_read(jvm->memory, thread + config->anchor_offset, &capture->anchor, sizeof(capture->anchor));
    capture->in_runtime_wait =
        memory_u32(jvm->memory, memory_u64(jvm->memory, thread + config->os_thread_offset) +
                                    config->os_thread_state_offset) > OS_THREAD_RUNNABLE;
}

int64_t threads_count_entering(const struct jvm *jvm, uint64_t monitor)
{
    AUTO_ARENA struct arena arena = {0};
    address_list threads = threads_list(jvm, &arena);
    int64_t count = 0;
    list_for_each (thread, &threads)
        count += memory_u64(jvm->memory, *thread + jvm->layout.pending_monitor) == monitor;
    return count;
}

optional threads_allocated_bytes(const struct jvm *jvm)
{
    AUTO_ARENA struct arena arena = {0};
    uint64_t exited = memory_u64(jvm->memory, jvm_address(jvm, SYM_EXITED_ALLOCATED_BYTES)), sum = exited;
    address_list threads = threads_list(jvm, &arena);
    list_for_each (thread, &threads)
        sum += memory_u64(jvm->memory, *thread + jvm->layout.thread_allocated_bytes);
    // A thread that exits meanwhile could be counted twice, or from freed memory.
    bool steady = threads.count && threads_list(jvm, &arena).count == threads.count &&
                  memory_u64(jvm->memory, jvm_address(jvm, SYM_EXITED_ALLOCATED_BYTES)) == exited;
    return steady && sum <= INT64_MAX ? known((int64_t)sum) : (optional){0};
}
