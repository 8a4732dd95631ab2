// Unwinds native code by its unwind tables.
#include "stacks/native_frames.h"

#include <inttypes.h>

#include "libc/libc.h"
#include "symbols/module.h"
#include "util/clock.h"

#define MAX_FILES 2048
#define MAX_OPEN_MODULES 32
// Compiled Java code is in no file either, so a miss is no proof that the list is stale.
#define MIN_NS_BETWEEN_READS (2 * NS_PER_S)
// A library can be unloaded, and another put in its place. Looking for that gets one part in this many of the
// time.
#define CHECKING_SHARE 200

struct mapped_file {
    struct mapping mapping;
    bool opened; // or tried, since the list was read
    bool stays;  // it is never unloaded
    uint64_t last_use;
    struct module *module;
    uint64_t bias;
};

void address_space_clear(struct address_space *space)
{
    list_for_each (file, &space->files)
        module_close(file->module);
    arena_free(&space->arena);
    *space = (struct address_space){0};
}

static struct mapped_file *find_file(const struct address_space *space, uint64_t pc)
{
    list_for_each (file, &space->files)
        if (pc >= file->mapping.start && pc < file->mapping.end)
            return file;
    return NULL;
}

static bool add_if_new(const struct mapping *mapping, void *context)
{
    struct address_space *space = context;
    if (space->files.count < MAX_FILES && !find_file(space, mapping->start)) {
        struct mapped_file *file = list_append(&space->arena, &space->files);
        file->mapping = *mapping;
        file->mapping.path = arena_text(&space->arena, mapping->path);
    }
    return space->files.count == MAX_FILES;
}

static struct mapped_file *find_same(const struct address_space *space, const struct mapping *mapping)
{
    struct mapped_file *file = find_file(space, mapping->start);
    return file && file->mapping.inode == mapping->inode && text_equals(file->mapping.path, mapping->path) &&
                   file->mapping.start - file->mapping.file_offset == mapping->start - mapping->file_offset
               ? file
               : NULL;
}

// Files that are still mapped keep their modules. A process that has gone shows no files, or only some, and
// then the old list is kept.
static void read_files(struct address_space *space, const struct process *process)
{
    int64_t began_ns = clock_thread_cpu_ns();
    struct address_space fresh = {.uses = space->uses};
    maps_find(process, add_if_new, &fresh);
    bool is_whole = fresh.files.count;
    list_for_each (old, &space->files)
        is_whole &= !old->stays || find_same(&fresh, &old->mapping) || fresh.files.count == MAX_FILES;
    list_for_each (old, &space->files) {
        struct mapped_file *file = is_whole && old->module ? find_same(&fresh, &old->mapping) : NULL;
        if (!file || file->module)
            continue;
        old->mapping = file->mapping;
        *file = *old;
        old->module = NULL;
        fresh.open_modules++;
    }
    address_space_clear(is_whole ? space : &fresh);
    if (is_whole)
        *space = fresh;
    space->read_ns = clock_now_ns();
    space->read_cost_ns = clock_thread_cpu_ns() - began_ns;
}

static void close_stalest(struct address_space *space)
{
    struct mapped_file *stalest = NULL;
    list_for_each (file, &space->files)
        if (file->module && !file->stays && (!stalest || file->last_use < stalest->last_use))
            stalest = file;
    if (!stalest)
        return;
    module_close(stalest->module);
    stalest->module = NULL;
    space->open_modules--;
}

static struct mapped_file *open_file_at(struct address_space *space, const struct process *process,
                                        uint64_t pc)
{
    struct mapped_file *file = find_file(space, pc);
    int64_t trusted_ns = file ? CHECKING_SHARE * space->read_cost_ns : MIN_NS_BETWEEN_READS;
    if (!(file && file->stays) && (!space->read_ns || clock_now_ns() - space->read_ns > trusted_ns)) {
        read_files(space, process);
        file = find_file(space, pc);
    }
    if (!file)
        return NULL;
    file->last_use = ++space->uses;
    if (!file->opened && space->open_modules == MAX_OPEN_MODULES)
        close_stalest(space);
    if (!file->opened && space->open_modules < MAX_OPEN_MODULES) {
        file->module = module_open(process, &file->mapping, &file->bias);
        file->opened = true;
        space->open_modules += file->module != NULL;
    }
    return file;
}

void address_space_renew(struct address_space *space, const struct process *process, uint64_t runtime_pc,
                         int64_t unused_since_ns)
{
    list_for_each (file, &space->files)
        if (file->module)
            module_forget_tables(file->module, unused_since_ns);
    address_space_clear(space);
    read_files(space, process);
    list_for_each (file, &space->files) {
        if (file != space->files.items && file != find_file(space, runtime_pc) &&
            !libc_is_file(basename(file->mapping.path)))
            continue;
        if (space->open_modules < MAX_OPEN_MODULES)
            file->module = module_open(process, &file->mapping, &file->bias);
        file->opened = file->stays = file->module;
        space->open_modules += file->stays;
    }
    space->read_ns = 0; // it may be loading libraries still
}

static void name_frame(struct frame *frame, const struct mapped_file *file, uint64_t lookup_pc,
                       struct arena *arena)
{
    const char *file_name = basename(file->mapping.path);
    frame->in_c_library = libc_is_file(file_name);
    frame->name = file->module ? module_function_name(file->module, lookup_pc - file->bias, arena) : NULL;
    uint64_t offset =
        file->module ? frame->pc - file->bias : frame->pc - file->mapping.start + file->mapping.file_offset;
    if (!frame->name)
        frame->name = arena_printf(arena, "%s+0x%" PRIx64, file_name, offset);
}

static bool find_rule(const struct mapped_file *file, uint64_t pc, bool is_at_call, struct unwind_rule *rule)
{
    if (libc_lacks_unwind_tables(basename(file->mapping.path)))
        return module_rule_by_code(file->module, pc - file->bias, is_at_call, rule);
    return module_unwind_rule(file->module, pc - is_at_call - file->bias, rule);
}

bool native_frames_walk(struct address_space *space, const struct process *process, struct target *runtime,
                        const struct memory *stack_copy, struct frame_registers *registers,
                        struct stack *stack, struct arena *arena)
{
    uint64_t mark_address = 0;
    for (bool is_at_call = stack->frames.count; stack->frames.count < MAX_FRAMES; is_at_call = true) {
        // A return address can be just past the end of its function.
        uint64_t lookup_pc = registers->pc - is_at_call;
        const struct mapped_file *file = find_file(space, lookup_pc);
        if (!(file && file->stays) && runtime && runtime->stacks->owns_code(runtime, lookup_pc))
            return true;
        file = open_file_at(space, process, lookup_pc);
        if (!file)
            return true;
        struct frame *frame = list_append(arena, &stack->frames);
        *frame = (struct frame){.is_native = true, .pc = registers->pc, .mark_address = mark_address};
        name_frame(frame, file, lookup_pc, arena);
        struct unwind_rule rule;
        if (!file->module || !find_rule(file, registers->pc, is_at_call, &rule))
            break;
        stack->complete = rule.is_outermost;
        if (stack->complete || !frame_step(&rule, stack_copy, registers, &mark_address))
            break;
    }
    return false;
}
