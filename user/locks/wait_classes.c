// What the kernel side's keys stand for.
#include "locks/wait_classes.h"

#include <uthash.h>

#define MAX_CLASSES 8192

struct known_class {
    uint64_t id;
    struct wait_class class;
    UT_hash_handle hh;
};

static uint64_t id_of(const struct lock_key *key)
{
    return key->type == LOCK_NATIVE ? key->detail : site_path(key->type, key->detail);
}

static const struct wait_class *find(const struct wait_classes *classes, uint64_t id)
{
    struct known_class *known;
    HASH_FIND(hh, classes->known, &id, sizeof(id), known);
    return known ? &known->class : NULL;
}

static const struct wait_class *remember(struct wait_classes *classes, uint64_t id, struct wait_class class)
{
    if (find(classes, id) || HASH_COUNT(classes->known) >= MAX_CLASSES)
        return find(classes, id);
    struct known_class *known = arena_allocate(&classes->arena, sizeof(*known));
    known->id = id;
    known->class = class;
    known->class.name = class.form == FORM_IDLE ? NULL : arena_text(&classes->arena, class.name);
    HASH_ADD(hh, classes->known, id, sizeof(id), known);
    return &known->class;
}

static struct site_node leaf_for(const struct wait_class *class)
{
    return (struct site_node){.verdict = class->form == FORM_IDLE ? SITE_IDLE : SITE_LOCK};
}

const struct wait_class *wait_class_of(struct wait_classes *classes, struct inspector *inspector,
                                       const struct lock_key *key)
{
    const struct wait_class *class = find(classes, id_of(key));
    struct subject *subject = inspector->subject;
    if (!class && key->type != LOCK_NATIVE && subject_threads(subject)) {
        AUTO_ARENA struct arena arena = {0};
        bool is_lock;
        const char *name = subject_threads(subject)->lock_class(subject, key, &is_lock, &arena);
        enum lock_form form = !is_lock ? FORM_IDLE : key->type == LOCK_MONITOR ? FORM_MONITOR : FORM_JUC;
        if (name || is_lock)
            class = remember(classes, id_of(key), (struct wait_class){.form = form, .name = name});
    }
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
    kernel_set_site(inspector->kernel, inspector->slot, paths[last], leaf);
    for (size_t i = last; i--;)
        kernel_set_site(
            inspector->kernel, inspector->slot, paths[i],
            (struct site_node){SITE_LOOK_FURTHER, frames[i + 1].pc_address - capture->registers.sp});
    return paths[last];
}

const struct wait_class *wait_class_learn(struct wait_classes *classes, struct inspector *inspector,
                                          const struct lock_key *key, const struct capture *capture,
                                          const struct stack *stack)
{
    if (key->type != LOCK_NATIVE) {
        const struct wait_class *class = wait_class_of(classes, inspector, key);
        if (class && key->type == LOCK_PARK_BLOCKER)
            kernel_set_site(inspector->kernel, inspector->slot, site_path(SITE_ROOT_CLASS, key->detail),
                            leaf_for(class));
        return class;
    }
    struct wait_site site = wait_site_native(stack, &capture->registers, inspector->subject->primitives);
    // Once it has exited, a stack that stops short may only mean that its files can no longer be opened.
    if (!site.name && !site.is_known_idle && process_has_exited(&inspector->subject->process))
        return find(classes, key->detail);
    struct wait_class class = {site.form, site.yields_to_pauses, site.name, site.logger};
    remember(classes, teach_path(inspector, capture, stack, site.depth, leaf_for(&class)), class);
    return remember(classes, key->detail, class);
}

void wait_classes_free(struct wait_classes *classes)
{
    HASH_CLEAR(hh, classes->known);
    arena_free(&classes->arena);
}
