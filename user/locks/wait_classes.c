// What the kernel side's keys stand for.
#include "locks/wait_classes.h"

#include <uthash.h>

// Past the first, the table is trimmed at the next chance. Past the second, nothing is learned until then.
#define TRIM_AT 8192
#define MAX_CLASSES (3 * TRIM_AT)

struct known_class {
    uint64_t id;
    struct lock_key key; // with the latest pause_count at which it was known to stand for this
    uint32_t first_pause_count;
    struct known_class *previous; // what had the id before it was unloaded
    struct wait_class class;
    UT_hash_handle hh;
    char name[];
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc): misreads uthash

bool wait_class_equals(const struct wait_class *a, const struct wait_class *b)
{
    return a->form == b->form && text_equals(a->name, b->name);
}

static uint64_t id_of(const struct lock_key *key)
{
    return key->type == LOCK_NATIVE ? key->detail : site_path(key->type, key->detail);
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
    return (struct site_node){.kind = class->form == FORM_IDLE ? SITE_IDLE : SITE_LOCK};
}

static void teach(struct inspector *inspector, const struct lock_key *key, struct site_node node)
{
    if (key->type != LOCK_MONITOR)
        kernel_set_site(inspector->kernel, inspector->state,
                        key->type == LOCK_NATIVE ? key->detail : site_path(SITE_ROOT_CLASS, key->detail),
                        node);
}

const struct wait_class *wait_class_of(struct wait_classes *classes, struct inspector *inspector,
                                       const struct lock_key *key)
{
    const struct known_class *known = find(classes, key);
    struct target *target = inspector->target;
    // A class is unloaded only across a pause.
    if (key->type == LOCK_NATIVE || !target->locks || (known && key->pause_count <= known->key.pause_count))
        return class_in_pause_count(known, key->pause_count);
    AUTO_ARENA struct arena arena = {0};
    bool is_lock;
    const char *name = target->locks->lock_class(target, key, &is_lock, &arena);
    // Without a name, the process or the class has gone since.
    if (!name && (known || !is_lock))
        return class_in_pause_count(known, key->pause_count);
    enum lock_form form = !is_lock ? FORM_IDLE : key->type == LOCK_MONITOR ? FORM_MONITOR : FORM_PARKED;
    const struct wait_class *class = remember(classes, key, (struct wait_class){.form = form, .name = name});
    if (class && (!known || class != &known->class))
        teach(inspector, key, leaf_for(class));
    return class;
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
    for (size_t i = last; i--;)
        kernel_set_site(
            inspector->kernel, inspector->state, paths[i],
            (struct site_node){SITE_LOOK_FURTHER, frames[i + 1].pc_address - capture->registers.sp});
    return paths[last];
}

const struct wait_class *wait_class_learn(struct wait_classes *classes, struct inspector *inspector,
                                          const struct lock_key *key, const struct capture *capture,
                                          const struct stack *stack)
{
    if (key->type != LOCK_NATIVE) {
        const struct wait_class *class = wait_class_of(classes, inspector, key);
        if (class) // the kernel side's table may have let it go
            teach(inspector, key, leaf_for(class));
        return class;
    }
    struct wait_site site =
        wait_site_native(stack, &capture->registers, inspector->target->lock_frames->native);
    // Once it has exited, a stack that stops short may only mean that its files can no longer be opened.
    if (process_has_exited(&inspector->target->process) &&
        (find(classes, key) || (!site.name && !site.is_known_idle)))
        return wait_class_of(classes, inspector, key);
    struct wait_class class = {site.form, site.yields_to_pauses, site.name, site.logger};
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
        if (key.type == LOCK_PARK_BLOCKER && known->class.form == FORM_IDLE)
            wait_class_of(classes, inspector, &key);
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
            if (classes->count <= TRIM_AT / 2 || (known->key.type == LOCK_NATIVE) != pass)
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
