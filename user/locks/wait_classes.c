// What the kernel side's keys stand for.
#include "locks/wait_classes.h"

#include <uthash.h>

#include "locks/conditions.h"

// Past the first, the table is trimmed at the next chance. Past the second, nothing is learned until then.
#define TRIM_AT 8192
#define MAX_CLASSES (3 * TRIM_AT)

struct known_class {
    uint64_t id;
    struct lock_key key; // with the latest pause_count at which it was known to stand for this
    uint32_t first_pause_count;
    struct known_class *previous; // what had the id before it was unloaded
    struct wait_class class;
    bool is_in_chain;
    struct site_node node; // if so, as the kernel side has it
    UT_hash_handle hh;
    char name[];
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc): misreads uthash

uint64_t lock_name_hash(const char *name)
{
    uint64_t hash = 0;
    for (; name && *name; name++)
        hash = site_path(hash, (uint8_t)*name);
    return hash;
}

uint64_t wait_class_address(const struct wait_class *class, uint64_t futex, uint64_t site_hash)
{
    if (class->form == FORM_EVENT_MUTEX)
        return site_hash;
    return (class->form == FORM_RWLOCK ? futex & ~UINT64_C(7) : futex) - class->futex_offset;
}

bool wait_class_equals(const struct wait_class *a, const struct wait_class *b)
{
    return a->form == b->form && text_equals(a->name, b->name) && a->site == b->site &&
           a->lone_wait == b->lone_wait;
}

static bool is_for_site(const struct lock_key *key)
{
    return key->type == LOCK_NATIVE || key->type == LOCK_CONDITION;
}

static struct lock_key condition_at(uint64_t path)
{
    return (struct lock_key){.type = LOCK_CONDITION, .detail = path};
}

static uint64_t id_of(const struct lock_key *key)
{
    return is_for_site(key) ? key->detail : site_path(key->type, key->detail);
}

static struct known_class *find(const struct wait_classes *classes, const struct lock_key *key)
{
    uint64_t id = id_of(key);
    struct known_class *known;
    HASH_FIND(hh, classes->known, &id, sizeof(id), known);
    return known;
}

// Waits are summed after they end, by when their class can have given its place to another.
static const struct wait_class *class_in_pause_count(const struct known_class *known, uint32_t pause_count)
{
    while (known && known->previous && pause_count < known->first_pause_count)
        known = known->previous;
    return known ? &known->class : NULL;
}

static const struct wait_class *remember(struct wait_classes *classes, const struct lock_key *key,
                                         struct wait_class class)
{
    class.name = class.form == FORM_IDLE ? NULL : class.name;
    struct known_class *previous = find(classes, key);
    if (previous && wait_class_equals(&previous->class, &class)) {
        previous->key = *key;
        return &previous->class;
    }
    if (classes->count >= (size_t)MAX_CLASSES)
        return NULL;
    size_t name_bytes = class.name ? strlen(class.name) + 1 : 0;
    struct known_class *known = allocate_zeroed(sizeof(*known) + name_bytes);
    *known = (struct known_class){id_of(key), *key, key->pause_count, previous, .class = class};
    if (class.name)
        known->class.name = memcpy(known->name, class.name, name_bytes);
    if (previous)
        HASH_DEL(classes->known, previous);
    HASH_ADD(hh, classes->known, id, sizeof(known->id), known);
    classes->count++;
    return &known->class;
}

static struct site_node leaf_for(const struct wait_class *class)
{
    return (struct site_node){.kind = class->form == FORM_IDLE        ? SITE_IDLE
                                      : class->form == FORM_CONDITION ? SITE_LOOK_FURTHER
                                                                      : SITE_LOCK};
}

static void teach(struct inspector *inspector, const struct lock_key *key, struct site_node node)
{
    if (key->type != LOCK_MONITOR)
        kernel_set_site(inspector->kernel, inspector->state,
                        is_for_site(key) ? key->detail : site_path(SITE_ROOT_CLASS, key->detail), node);
}

static const struct wait_class *class_of_key(struct wait_classes *classes, struct inspector *inspector,
                                             const struct lock_key *key)
{
    const struct known_class *known = find(classes, key);
    struct target *target = inspector->target;
    // A class is unloaded only across a pause.
    if (is_for_site(key) || !target->locks || (known && key->pause_count <= known->key.pause_count))
        return class_in_pause_count(known, key->pause_count);
    AUTO_ARENA struct arena arena = {0};
    enum lock_sort sort;
    const char *name = target->locks->lock_class(target, key, &sort, &arena);
    // Without a name, the process or the class has gone since.
    if (!name && (known || sort != A_LOCK))
        return class_in_pause_count(known, key->pause_count);
    enum lock_form form = sort == NO_LOCK             ? FORM_IDLE
                          : sort == MAYBE_A_POOL      ? FORM_CONDITION
                          : sort == AN_INITIALIZER    ? FORM_CLASS_INIT
                          : key->type == LOCK_MONITOR ? FORM_MONITOR
                                                      : FORM_PARKED;
    const struct wait_class *class = remember(classes, key, (struct wait_class){.form = form, .name = name});
    if (class && (!known || class != &known->class))
        teach(inspector, key, leaf_for(class));
    return class;
}

// A wait that began before its class was known is like one at the start of its chain.
static struct lock_key resolve(struct wait_classes *classes, struct inspector *inspector,
                               const struct lock_key *key)
{
    if (key->type == LOCK_CONDITION)
        return condition_at(key->detail);
    const struct wait_class *class = class_of_key(classes, inspector, key);
    return class && class->form == FORM_CONDITION ? condition_at(site_chain_start(key->detail, key->depth))
                                                  : *key;
}

const struct wait_class *wait_class_of(struct wait_classes *classes, struct inspector *inspector,
                                       const struct lock_key *key)
{
    struct lock_key resolved = resolve(classes, inspector, key);
    return class_of_key(classes, inspector, &resolved);
}

// Moves the key along its chain as the kernel side does, to the node that matches this stack, or else to
// where one should go. It puts back what the kernel side's table may have let go.
static struct known_class *walk_chain(struct wait_classes *classes, struct inspector *inspector,
                                      struct lock_key *key, const struct memory *stack, uint64_t sp)
{
    struct lock_key start = *key;
    for (int i = 0; i < MAX_SITE_CHAIN; i++) {
        struct known_class *known = find(classes, key);
        if (!known || !known->is_in_chain)
            return NULL;
        teach(inspector, key, known->node);
        if (!known->node.mark || memory_u64(stack, sp + known->node.next_offset) == known->node.mark)
            return known;
        key->detail = site_chain_next(key->detail, known->node.mark);
    }
    *key = start; // it is full, most likely of code that has been compiled again since
    return NULL;
}

// `key` is a place in a chain, or a site that was found in one. It becomes the site.
static const struct wait_class *learn_condition(struct wait_classes *classes, struct inspector *inspector,
                                                struct lock_key *key, const struct capture *capture,
                                                const struct stack *stack)
{
    AUTO_ARENA struct arena arena = {0};
    const struct lock_frames *frames = inspector->target->lock_frames;
    struct wait_site site = condition_site(inspector->target, stack, &arena);
    if (condition_is_runtimes(frames, stack))
        site = (struct wait_site){.form = inspector_has_native_frame(inspector, capture, frames->initializing)
                                              ? FORM_CLASS_INIT
                                              : FORM_IDLE,
                                  .name = frames->class_init_lock};
    const struct frame *asker = site.depth < stack->frames.count ? &stack->frames.items[site.depth] : NULL;
    struct wait_class class = {site.form, .name = site.name, site.logger, site.lone_wait,
                               asker && site.form != FORM_IDLE ? lock_name_hash(asker->name) : 0};
    const struct known_class *before = find(classes, key);
    // A stack that could not be read, as when its process has gone, changes no verdict.
    if (before && !asker)
        return &before->class;
    if (before && !before->is_in_chain)
        return remember(classes, key, class);
    struct memory_copy copy =
        memory_copy_of(capture->stack_address, capture->stack, MIN(capture->stack_bytes, STACK_COPY_BYTES));
    const struct known_class *match =
        walk_chain(classes, inspector, key, &copy.memory, capture->registers.sp);
    struct site_node node = match ? match->node : (struct site_node){0};
    if (!match && asker && asker->mark_address)
        node = (struct site_node){.next_offset = asker->mark_address - capture->registers.sp,
                                  .mark = memory_u64(&copy.memory, asker->mark_address)};
    node.kind = leaf_for(&class).kind;
    if (remember(classes, key, class)) {
        struct known_class *known = find(classes, key);
        known->is_in_chain = true;
        known->node = node;
        teach(inspector, key, node);
    }
    key->detail = site_chain_match(key->detail, node.mark);
    return remember(classes, key, class);
}

const struct wait_class *wait_class_of_sleeper(struct wait_classes *classes, struct inspector *inspector,
                                               const struct thread_snapshot *thread, struct lock_key *key,
                                               int *unwinds_left)
{
    const struct thread_registers *registers = &thread->registers;
    key->depth = site_depth(registers->thread_pointer, registers->sp);
    struct lock_key place = key->type == LOCK_CONDITION
                                ? condition_at(site_chain_start(key->detail, key->depth))
                                : resolve(classes, inspector, key);
    if (place.type != LOCK_CONDITION) {
        key->depth = 0;
        return class_of_key(classes, inspector, key);
    }
    const struct known_class *match =
        walk_chain(classes, inspector, &place, &inspector->target->process.memory, registers->sp);
    const struct wait_class *class = NULL;
    AUTO_ARENA struct arena arena = {0};
    AUTO_FREE struct capture *capture = must(malloc(sizeof(*capture)));
    if (match) {
        class = &match->class;
    } else if (--*unwinds_left >= 0 && inspector_capture(inspector, thread->identity.tid, NULL, capture) &&
               capture->registers.sp == registers->sp) {
        struct stack stack = inspector_unwind(inspector, capture, &arena);
        class = learn_condition(classes, inspector, &place, capture, &stack);
    }
    key->type = LOCK_CONDITION;
    key->detail = place.detail;
    return class;
}

bool wait_class_settle(struct wait_classes *classes, struct inspector *inspector,
                       struct thread_snapshot *thread)
{
    struct lock_key place = resolve(classes, inspector, &thread->waits_on);
    const struct known_class *known = place.type == LOCK_CONDITION ? find(classes, &place) : NULL;
    if (!known || !known->is_in_chain)
        return class_of_key(classes, inspector, &place);
    known = walk_chain(classes, inspector, &place, &inspector->target->process.memory, thread->registers.sp);
    thread->waits_on.type = LOCK_CONDITION;
    thread->waits_on.detail = known ? site_chain_match(place.detail, known->node.mark) : place.detail;
    return known;
}

// From the leaf back, so that the kernel side never finds a path that is only half there.
static uint64_t teach_path(struct inspector *inspector, const struct capture *capture,
                           const struct stack *stack, size_t depth, struct site_node leaf)
{
    const struct frame *frames = stack->frames.items;
    uint64_t paths[MAX_SITE_DEPTH] = {site_path(SITE_ROOT_NATIVE, capture->registers.pc)};
    size_t last = 0;
    for (; last < depth && last + 1 < stack->frames.count && frames[last + 1].is_native; last++)
        paths[last + 1] = site_path(paths[last], frames[last + 1].pc);
    kernel_set_site(inspector->kernel, inspector->state, paths[last], leaf);
    for (size_t i = last; i--;) {
        uint64_t slot = frames[i + 1].mark_address;
        kernel_set_site(inspector->kernel, inspector->state, paths[i],
                        (struct site_node){SITE_LOOK_FURTHER,
                                           slot ? slot - capture->registers.sp : NEXT_IN_LINK_REGISTER, 0});
    }
    return paths[last];
}

const struct wait_class *wait_class_learn(struct wait_classes *classes, struct inspector *inspector,
                                          const struct lock_key *key, const struct capture *capture,
                                          const struct stack *stack)
{
    if (key->type != LOCK_NATIVE) {
        const struct wait_class *class = class_of_key(classes, inspector, key);
        if (class && key->type != LOCK_CONDITION) // the kernel side's table may have let it go
            teach(inspector, key, leaf_for(class));
        struct lock_key site = resolve(classes, inspector, key);
        return site.type == LOCK_CONDITION ? learn_condition(classes, inspector, &site, capture, stack)
                                           : class;
    }
    struct wait_site site = wait_site_native(stack, &capture->registers, inspector->target->libc,
                                             inspector->target->lock_frames->native);
    // Once it has exited, a stack that stops short may only mean that its files can no longer be opened.
    if (process_has_exited(&inspector->target->process) &&
        (find(classes, key) || (!site.name && !site.is_known_idle)))
        return wait_class_of(classes, inspector, key);
    struct wait_class class = {site.form,
                               site.yields_to_pauses,
                               site.name,
                               site.logger,
                               LONE_WAIT_COUNTS,
                               0,
                               inspector->target->libc->futex_offsets[lock_form_in_libc(site.form)]};
    struct lock_key taught = {.type = LOCK_NATIVE,
                              .detail = teach_path(inspector, capture, stack, site.depth, leaf_for(&class))};
    remember(classes, &taught, class);
    return remember(classes, key, class);
}

void wait_classes_recheck(struct wait_classes *classes, struct inspector *inspector)
{
    struct known_class *known, *following;
    HASH_ITER (hh, classes->known, known, following) {
        struct lock_key key = known->key;
        key.pause_count = process_state_pause_count(inspector->state);
        if (key.type == LOCK_PARK_BLOCKER && known->class.form != FORM_PARKED)
            class_of_key(classes, inspector, &key);
    }
}

static void free_history(struct wait_classes *classes, struct known_class *known)
{
    for (struct known_class *previous; known; known = previous, classes->count--) {
        previous = known->previous;
        free(known);
    }
}

// A runtime's classes go first, since they can be read again at any time. A call site needs a new sample.
void wait_classes_trim(struct wait_classes *classes, struct inspector *inspector)
{
    if (classes->count < TRIM_AT)
        return;
    for (int pass = 0; pass < 2; pass++) {
        struct known_class *known, *following;
        HASH_ITER (hh, classes->known, known, following) {
            free_history(classes, known->previous);
            known->previous = NULL;
            if (classes->count <= TRIM_AT / 2 || is_for_site(&known->key) != pass)
                continue;
            teach(inspector, &known->key, (struct site_node){.kind = SITE_UNDECIDED});
            HASH_DEL(classes->known, known);
            free_history(classes, known);
        }
    }
}

void wait_classes_free(struct wait_classes *classes)
{
    struct known_class *known = classes->known;
    HASH_CLEAR(hh, classes->known);
    for (struct known_class *following; known; known = following) {
        following = known->hh.next;
        free_history(classes, known);
    }
}

// NOLINTEND(clang-analyzer-unix.Malloc)
