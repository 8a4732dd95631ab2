// Decides from a waiting thread's stack whether it wants a lock, and which.
#include "locks/wait_site.h"

#include <linux/futex.h>

// By part of the name, since glibc has several for each.
static const struct primitive c_primitives[] = {
    {"pthread_cond_", PRIMITIVE_IDLE},          {"cnd_wait", PRIMITIVE_IDLE},
    {"cnd_timedwait", PRIMITIVE_IDLE},          {"pthread_join", PRIMITIVE_IDLE},
    {"pthread_clockjoin", PRIMITIVE_IDLE},      {"pthread_barrier_", PRIMITIVE_IDLE},
    {"pthread_once", PRIMITIVE_IDLE},           {"pthread_mutex_", PRIMITIVE_MUTEX},
    {"pthread_rwlock_", PRIMITIVE_RWLOCK},      {"sem_wait", PRIMITIVE_SEMAPHORE},
    {"sem_timedwait", PRIMITIVE_SEMAPHORE},     {"sem_clockwait", PRIMITIVE_SEMAPHORE},
    {"lll_lock_wait", PRIMITIVE_PASSES_ON},     {"futex_", PRIMITIVE_PASSES_ON},
    {"syscall_cancel", PRIMITIVE_PASSES_ON},    {"gthread_", PRIMITIVE_PASSES_ON},
    {"std::mutex::", PRIMITIVE_PASSES_ON},      {"std::lock_guard<", PRIMITIVE_PASSES_ON},
    {"std::unique_lock<", PRIMITIVE_PASSES_ON}, {NULL, PRIMITIVE_PASSES_ON},
};

#define MALLOC_ARENA "malloc's arena"

// By the end of the name.
static const char *const allocator_functions[] = {"malloc",   "calloc",        "realloc", "free",
                                                  "memalign", "aligned_alloc", "valloc"};

// A program's own function may have any name, so outside the C library the match must be at the start.
static const struct primitive *find_primitive(const struct frame *frame,
                                              const struct primitive *runtime_primitives)
{
    const char *name = frame->name + strspn(frame->name, "_");
    for (const struct primitive *primitive = c_primitives; primitive->part_of_name; primitive++) {
        const char *match = strstr(name, primitive->part_of_name);
        if (match && (match == name || frame->in_c_library || name != frame->name))
            return primitive;
    }
    for (const struct primitive *primitive = runtime_primitives; primitive && primitive->part_of_name;
         primitive++)
        if (strstr(name, primitive->part_of_name))
            return primitive;
    return NULL;
}

// The locks inside the C library have no function of their own to be known by.
static enum lock_form form_by_futex(const struct frame *innermost, const struct thread_registers *registers,
                                    const struct libc *libc)
{
    int command = (int)registers->syscall_arguments[1] & FUTEX_CMD_MASK;
    bool by_c_library = (innermost->in_c_library && !text_equals(innermost->name, "syscall")) ||
                        strstr(innermost->name, "lll_lock_wait");
    if (by_c_library && (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2))
        return FORM_PTHREAD_MUTEX;
    return by_c_library && command == FUTEX_WAIT && libc->is_inner_lock(registers->syscall_arguments[2])
               ? FORM_C_LIBRARY_LOCK
               : FORM_IDLE;
}

static void apply(struct wait_site *site, enum primitive_meaning meaning)
{
    static const enum lock_form forms[] = {
        [PRIMITIVE_IDLE] = FORM_IDLE,        [PRIMITIVE_MUTEX] = FORM_PTHREAD_MUTEX,
        [PRIMITIVE_RWLOCK] = FORM_RWLOCK,    [PRIMITIVE_SEMAPHORE] = FORM_SEMAPHORE,
        [PRIMITIVE_SIGNAL] = FORM_SEMAPHORE,
    };
    if (meaning == PRIMITIVE_RUNTIME_MUTEX) {
        site->form = site->form == FORM_PTHREAD_MUTEX ? FORM_PTHREAD_MUTEX : FORM_EVENT_MUTEX;
        site->yields_to_pauses = true;
        site->is_known_idle = false;
    } else if (meaning != PRIMITIVE_PASSES_ON) {
        site->form = forms[meaning];
        site->is_known_idle = meaning == PRIMITIVE_IDLE;
    }
}

static void name_site(struct wait_site *site, const struct stack *stack)
{
    if (site->depth >= stack->frames.count)
        return;
    site->name = stack->frames.items[site->depth].name;
    site->logger = logger_of(stack->frames.items + site->depth, stack->frames.count - site->depth);
}

static bool is_in_allocator(const struct stack *stack, size_t depth)
{
    for (const struct frame *frame = stack->frames.items; frame < stack->frames.items + depth; frame++)
        for (size_t i = 0; i < COUNT_OF(allocator_functions); i++)
            if (text_ends_with(frame->name, allocator_functions[i]))
                return true;
    return false;
}

struct wait_site wait_site_native(const struct stack *stack, const struct thread_registers *registers,
                                  const struct libc *libc, const struct primitive *runtime_primitives)
{
    struct wait_site site = {.form = stack->frames.count ? form_by_futex(stack->frames.items, registers, libc)
                                                         : FORM_IDLE};
    bool is_signal = false;
    for (; site.depth < MIN(stack->frames.count, MAX_SITE_DEPTH - 1) &&
           stack->frames.items[site.depth].is_native;
         site.depth++) {
        const struct frame *frame = &stack->frames.items[site.depth];
        const struct primitive *primitive = find_primitive(frame, runtime_primitives);
        if (!primitive && !frame->in_c_library)
            break;
        if (primitive)
            apply(&site, primitive->meaning);
        is_signal |= primitive && primitive->meaning == PRIMITIVE_SIGNAL;
    }
    // Every caller shares that lock, so it is none of theirs.
    if (site.form == FORM_C_LIBRARY_LOCK && is_in_allocator(stack, site.depth))
        site.name = MALLOC_ARENA;
    else
        name_site(&site, stack);
    if (is_signal && !site.logger)
        site.form = FORM_IDLE;
    site.yields_to_pauses &= !site.logger;
    return site;
}

size_t wait_site_depth(const struct lock_frames *frames, const text_list *stack)
{
    size_t depth = 0;
    while (depth + 1 < stack->count && name_matches(stack->items[depth], frames->primitives))
        depth++;
    return depth;
}

struct wait_site wait_site_managed(const struct lock_frames *frames, const struct stack *stack,
                                   enum lock_type type)
{
    struct wait_site site = {.form = type == LOCK_MONITOR ? FORM_MONITOR : FORM_PARKED};
    while (site.depth + 1 < stack->frames.count &&
           (stack->frames.items[site.depth].is_native ||
            name_matches(stack->frames.items[site.depth].name, frames->primitives)))
        site.depth++;
    name_site(&site, stack);
    return site;
}

const char *lock_form_kind(enum lock_form form)
{
    static const char *const kinds[] = {
        [FORM_SEMAPHORE] = "semaphore", [FORM_MONITOR] = "monitor",
        [FORM_PARKED] = "juc",          [FORM_POOL] = LOCK_KIND_POOL,
        [FORM_QUEUE] = LOCK_KIND_QUEUE, [FORM_CLASS_INIT] = LOCK_KIND_CLASS_INIT,
        [FORM_LIBRARY_LOCK] = "managed"};
    return kinds[form] ? kinds[form] : "mutex";
}
