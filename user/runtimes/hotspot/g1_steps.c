// G1's serial steps, and where each release keeps them.
#include "runtimes/hotspot/g1_steps.h"

#include <math.h>

#define MAX_METHOD_BYTES 16384
#define MAX_NS 4e18

// Those that no other contains and that every pause sets afresh, under each name that they have had.
static const char *const step_names[] = {
    "Prepare TLABs",
    "Concatenate Dirty Card Logs",
    "Pre Evacuate Prepare",
    "Choose CSet",
    "Choose Collection Set",
    "Humongous Register",
    "Region Register",
    "Prepare Heap Roots",
    "Merge Heap Roots",
    "Parallel Time",
    "Evacuate Collection Set",
    "Merge Optional Heap Roots",
    "Evacuate Optional Collection Set",
    "Code Root Fixup",
    "Code Roots Fixup",
    "NMethod List Cleanup",
    "Clear CT",
    "Clear Card Table",
    "Ref Proc",
    "Reference Processing",
    "Weak Processing",
    "Ref Enq",
    "Reference Enqueuing",
    "Merge Per-Thread State",
    "Code Root Purge",
    "Code Roots Purge",
    "Redirty Cards",
    "Post Evacuate Cleanup 1",
    "Post Evacuate Cleanup 2",
    "Free CSet",
    "Free Collection Set",
    "Rebuild Free List",
    "Humongous Reclaim",
    "Start New Collection Set",
    "Prepare For Mutator",
    "Resize TLABs",
    "Expand Heap After Collection",
};

_Static_assert(COUNT_OF(step_names) <= G1_MAX_STEPS, "too many steps");

static const enum hotspot_symbol logging_methods[] = {
    SYM_G1_PRINT,         SYM_G1_PRINT_PRE,      SYM_G1_PRINT_EVACUATE,
    SYM_G1_PRINT_INITIAL, SYM_G1_PRINT_OPTIONAL, SYM_G1_PRINT_POST,
};

struct finder {
    struct jvm *jvm;
    struct g1_steps *steps;
    bool doubtful[G1_MAX_STEPS];
};

static bool is_function(uint64_t address, void *context)
{
    return elf_image_function_start(&((struct finder *)context)->jvm->target->library, address) == address;
}

// As opposed to a format or an indent.
static bool is_name(uint64_t address, void *context)
{
    struct jvm *jvm = ((struct finder *)context)->jvm;
    const char *text = jvm_literal(jvm, jvm->target->bias + address);
    return text && *text >= 'A' && *text <= 'Z' && !strchr(text, '%');
}

static bool share_a_field(const struct logged_field *a, const struct logged_field *b)
{
    for (int i = 0; i < a->terms; i++)
        for (int j = 0; j < b->terms; j++)
            if (a->offsets[i] == b->offsets[j])
                return true;
    return false;
}

// A step is dropped if the code gives two answers for it, or gives its field to another step too.
static void on_found(const struct logged_field *field, void *context)
{
    struct finder *finder = context;
    const char *name = jvm_literal(finder->jvm, finder->jvm->target->bias + field->name);
    size_t step = 0;
    while (step < COUNT_OF(step_names) && !text_equals(step_names[step], name))
        step++;
    if (step == COUNT_OF(step_names))
        return;
    for (size_t other = 0; other < COUNT_OF(step_names); other++) {
        const struct logged_field *earlier = &finder->steps->fields[other];
        if (earlier->terms && share_a_field(earlier, field) != (other == step))
            finder->doubtful[step] = finder->doubtful[other] = true;
    }
    finder->steps->fields[step] = *field;
}

size_t g1_steps_find(struct jvm *jvm, struct g1_steps *steps)
{
    struct finder finder = {.jvm = jvm, .steps = steps};
    const struct memory *file = &jvm->target->library.memory;
    AUTO_FREE uint8_t *code = must(malloc(MAX_METHOD_BYTES));
    for (size_t i = 0; i < COUNT_OF(logging_methods); i++) {
        struct symbol method = jvm->symbols.found[logging_methods[i]];
        size_t size = file->read(file, method.address, code, MIN(method.size, MAX_METHOD_BYTES));
        arch_find_logged_fields(code, size, method.address,
                                &(struct logged_field_search){is_function, is_name, on_found, &finder});
    }
    size_t count = 0;
    for (size_t step = 0; step < COUNT_OF(step_names); step++) {
        struct logged_field *field = &steps->fields[step];
        if (finder.doubtful[step])
            field->terms = 0;
        count += field->terms > 0;
        for (int i = 0; i < field->terms; i++)
            steps->fields_bytes = MAX(steps->fields_bytes, field->offsets[i] + sizeof(double));
    }
    return count;
}

optional g1_duration(double value, int64_t unit_ns)
{
    double ns = value * (double)unit_ns;
    return ns >= 0 && ns < MAX_NS ? known(llround(ns)) : (optional){0};
}

phase_list g1_steps_phases(const struct g1_steps *steps, const struct copy_event *object, struct arena *arena)
{
    phase_list phases = {0};
    for (size_t step = 0; step < COUNT_OF(step_names) && object->size >= steps->fields_bytes; step++) {
        double milliseconds = 0, term;
        for (int i = 0; i < steps->fields[step].terms; i++) {
            memcpy(&term, object->bytes + steps->fields[step].offsets[i], sizeof(term));
            milliseconds += term;
        }
        optional ns = g1_duration(milliseconds, NS_PER_MS);
        // Exactly zero means that the step did not run.
        if (ns.known && milliseconds > 0)
            *list_append(arena, &phases) = (struct phase){.name = step_names[step], .ns = ns};
    }
    return phases;
}
