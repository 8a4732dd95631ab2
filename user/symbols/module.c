// A file of native code, ready for naming and unwinding.
#include "symbols/module.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <pthread.h>
#include <utlist.h>

#include "arch.h"
#include "symbols/debug_file.h"
#include "symbols/epilogue.h"
#include "symbols/function_names.h"
#include "symbols/read_limiter.h"
#include "util/clock.h"
#include "util/transient_error.h"

// Of all modules. Past it, those that have been unused for longest are read again when they are next needed.
#define MAX_TABLE_BYTES (128 << 20)

struct module {
    struct file_identity identity;
    struct file_identity symbols_identity; // one container's debug file must not name another's frames
    int users;
    struct elf_image library;
    struct elf_image debug; // with no descriptor if there is none
    pthread_mutex_t mutex;  // for the rest, which are read when first needed
    _Atomic int64_t used_ns;
    _Atomic size_t table_bytes;
    bool has_names;
    struct function_names names;
    bool has_frames;
    Elf *elf;
    Dwarf_CFI *frames;
    struct module *next, *prev;
};

static struct module *modules;
static pthread_mutex_t modules_mutex = PTHREAD_MUTEX_INITIALIZER;

static const struct elf_image *symbols_of(const struct module *module)
{
    return module->debug.fd >= 0 ? &module->debug : &module->library;
}

static void free_tables(struct module *module)
{
    if (module->frames)
        dwarf_cfi_end(module->frames);
    elf_end(module->elf);
    function_names_free(&module->names);
    module->frames = NULL;
    module->elf = NULL;
    module->has_names = module->has_frames = false;
    module->table_bytes = 0;
}

void module_forget_tables(struct module *module, int64_t unused_since_ns)
{
    pthread_mutex_lock(&module->mutex);
    if (module->used_ns <= unused_since_ns)
        free_tables(module);
    pthread_mutex_unlock(&module->mutex);
}

// Its mutex is held, so another module's is only tried for.
static void account_for_tables(struct module *grown, size_t bytes)
{
    grown->table_bytes += bytes;
    grown->used_ns = clock_now_ns();
    pthread_mutex_lock(&modules_mutex);
    for (;;) {
        size_t total_bytes = 0;
        struct module *module, *stalest = NULL;
        DL_FOREACH (modules, module) {
            total_bytes += module->table_bytes;
            if (module != grown && module->table_bytes && (!stalest || module->used_ns < stalest->used_ns))
                stalest = module;
        }
        if (total_bytes <= MAX_TABLE_BYTES || !stalest)
            break;
        if (pthread_mutex_trylock(&stalest->mutex) != 0)
            break;
        free_tables(stalest);
        pthread_mutex_unlock(&stalest->mutex);
    }
    pthread_mutex_unlock(&modules_mutex);
}

static void destroy(struct module *module)
{
    module_forget_tables(module, INT64_MAX);
    elf_image_close(&module->library);
    elf_image_close(&module->debug);
    free(module);
}

// Returns an equal module that is already open, or else this one.
static struct module *share(struct module *fresh)
{
    struct module *module;
    pthread_mutex_lock(&modules_mutex);
    DL_FOREACH (modules, module)
        if (file_identity_equals(&module->identity, &fresh->identity) &&
            file_identity_equals(&module->symbols_identity, &fresh->symbols_identity))
            break;
    if (!module) {
        module = fresh;
        DL_APPEND(modules, module);
    }
    module->users++;
    pthread_mutex_unlock(&modules_mutex);
    if (module != fresh)
        destroy(fresh);
    return module;
}

struct module *module_open(const struct process *process, const struct mapping *mapping, uint64_t *bias)
{
    struct module *module = allocate_zeroed(sizeof(*module));
    pthread_mutex_init(&module->mutex, NULL);
    module->debug.fd = -1;
    unsigned errors = transient_error_count();
    if (elf_image_open(&module->library, maps_open_file(process, mapping)) ||
        !elf_image_bias(&module->library, mapping, bias)) {
        destroy(module);
        return NULL;
    }
    if (!module->library.has_symtab)
        debug_file_open(process, &module->library, mapping->path, &module->debug);
    if (transient_error_count() != errors) {
        destroy(module);
        return NULL;
    }
    module->identity = elf_image_identity(&module->library);
    module->symbols_identity = elf_image_identity(symbols_of(module));
    return share(module);
}

void module_close(struct module *module)
{
    if (!module)
        return;
    pthread_mutex_lock(&modules_mutex);
    bool last = --module->users == 0;
    if (last)
        DL_DELETE(modules, module);
    pthread_mutex_unlock(&modules_mutex);
    if (last)
        destroy(module);
}

const char *module_function_name(struct module *module, uint64_t address, struct arena *arena)
{
    pthread_mutex_lock(&module->mutex);
    unsigned errors = transient_error_count();
    if (!module->has_names) {
        int64_t ticket = read_limiter_enter();
        function_names_read(&module->names, &module->library, symbols_of(module));
        account_for_tables(module, function_names_bytes(&module->names));
        read_limiter_leave(ticket);
    }
    module->has_names = true;
    module->used_ns = clock_now_ns();
    const char *name = function_name_at(&module->names, &module->library, symbols_of(module), address, arena);
    if (transient_error_count() != errors)
        free_tables(module);
    pthread_mutex_unlock(&module->mutex);
    return name;
}

// libdw reads whole sections, and with none to go by, whole segments.
static Dwarf_CFI *read_frames(Elf *elf, size_t *bytes)
{
    size_t names;
    GElf_Shdr header;
    bool has_frames = false;
    if (elf_getshdrstrndx(elf, &names) != 0)
        return NULL;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (text_starts_with(name, ".eh_frame") && header.sh_size > ELF_MAX_SECTION_BYTES)
            return NULL;
        *bytes += text_starts_with(name, ".eh_frame") || elf_ndxscn(section) == names ? header.sh_size : 0;
        has_frames |= text_equals(name, ".eh_frame") && header.sh_type != SHT_NOBITS;
    }
    return has_frames ? dwarf_getcfi_elf(elf) : NULL;
}

// Compilers save a register at an offset from the caller's stack pointer. Anything else is left unknown.
static struct saved_register where_saved(Dwarf_Frame *frame, int number, bool *is_undefined)
{
    Dwarf_Op space[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, space, &operations, &count) != 0)
        return (struct saved_register){REGISTER_UNKNOWN, 0};
    *is_undefined = !count && operations;
    if (!count)
        return (struct saved_register){REGISTER_UNCHANGED, 0};
    bool at_offset = operations[0].atom == DW_OP_call_frame_cfa &&
                     (count == 1 || (count == 2 && operations[1].atom == DW_OP_plus_uconst));
    return (struct saved_register){at_offset ? REGISTER_ON_STACK : REGISTER_UNKNOWN,
                                   at_offset && count == 2 ? (int64_t)operations[1].number : 0};
}

static bool rule_of(Dwarf_Frame *frame, struct unwind_rule *rule)
{
    Dwarf_Op *base;
    size_t count;
    int return_register = dwarf_frame_info(frame, NULL, NULL, NULL);
    if (return_register < 0 || dwarf_frame_cfa(frame, &base, &count) != 0 || count != 1 ||
        base->atom != DW_OP_bregx || (base->number != ARCH_DWARF_FP && base->number != ARCH_DWARF_SP))
        return false;
    *rule = (struct unwind_rule){.from_fp = base->number == ARCH_DWARF_FP, .offset = (int64_t)base->number2};
    rule->return_address = where_saved(frame, return_register, &rule->is_outermost);
    rule->fp = where_saved(frame, ARCH_DWARF_FP, &(bool){false});
    return true;
}

bool module_unwind_rule(struct module *module, uint64_t address, struct unwind_rule *rule)
{
    AUTO_FREE Dwarf_Frame *frame = NULL;
    pthread_mutex_lock(&module->mutex);
    unsigned errors = transient_error_count();
    if (!module->has_frames && (module->elf = elf_image_begin(&module->library))) {
        int64_t ticket = read_limiter_enter();
        size_t bytes = 0;
        module->frames = read_frames(module->elf, &bytes);
        transient_error_note();
        account_for_tables(module, bytes);
        read_limiter_leave(ticket);
    }
    module->has_frames = true;
    bool found =
        module->frames && dwarf_cfi_addrframe(module->frames, address, &frame) == 0 && rule_of(frame, rule);
    if (transient_error_count() != errors)
        free_tables(module);
    pthread_mutex_unlock(&module->mutex);
    return found;
}

bool module_rule_by_code(struct module *module, uint64_t address, bool is_at_call, struct unwind_rule *rule)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(&module->library.memory);
    return epilogue_find_rule(&cache->memory, address, is_at_call, rule);
}
