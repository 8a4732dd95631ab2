// Looks up libjvm's symbols, in the library or its debug file.
#include "runtimes/hotspot/symbols.h"

#include "runtimes/hotspot/stripped.h"
#include "symbols/debug_file.h"

#define AS_NAME(id, name) name,
static const char *const names[SYM_COUNT] = {HOTSPOT_SYMBOLS(AS_NAME)};

void hotspot_symbols_load(struct hotspot_symbols *symbols, const struct target *target)
{
    symbols->bias = target->bias;
    symbol_search(&target->library, names, SYM_COUNT, symbols->found);
    // Some packages keep a .symtab but strip its local symbols, which are the ones we need.
    symbols->stripped = !symbols->found[SYM_SAFEPOINT_BEGIN].address;
    struct elf_image debug;
    if (symbols->stripped &&
        debug_file_open(&target->process, &target->library, target->mapping.path, &debug)) {
        symbol_search(&debug, names, SYM_COUNT, symbols->found);
        elf_image_close(&debug);
        symbols->stripped = false;
    }
    if (symbols->stripped)
        stripped_find_safepoints(symbols, &target->library);
}

uint64_t hotspot_address(const struct hotspot_symbols *symbols, enum hotspot_symbol symbol)
{
    return symbols->found[symbol].address ? symbols->bias + symbols->found[symbol].address : 0;
}

bool hotspot_is_vtable(const struct hotspot_symbols *symbols, enum hotspot_symbol vtable, uint64_t word)
{
    return symbols->found[vtable].address && word == hotspot_address(symbols, vtable) + VTABLE_HEADER_BYTES;
}
