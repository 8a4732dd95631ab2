// Reads ZGC's forwarding tables.
#include "runtimes/hotspot/forwarding.h"

#include "frame_layout.h"

#define GRANULE_SHIFT 21
#define GENERATION_WORDS_SEARCHED 16
#define MAX_COLLISIONS 256
// Both are set in a field of an old object that points to another.
#define REMEMBERED_BITS 0x30
// In an entry, above the bit that says that it is in use.
#define NEW_OFFSET_BITS 45

enum {
    YOUNG,
    OLD
};

static uint64_t variable(const struct memory *memory, const struct hotspot_symbols *symbols,
                         enum hotspot_symbol symbol)
{
    return memory_u64(memory, hotspot_address(symbols, symbol));
}

// A table is a count of granules and a pointer.
static uint64_t table_among(const struct memory *memory, uint64_t address, int words, uint64_t granules)
{
    for (int i = 0; i < words && granules; i++, address += sizeof(uint64_t))
        if (memory_u64(memory, address) == granules)
            return memory_u64(memory, address + sizeof(uint64_t));
    return 0;
}

struct forwarding forwarding_find(const struct memory *memory, const struct layout *layout,
                                  const struct hotspot_symbols *symbols, bool is_generational)
{
    bool is_x = !is_generational && hotspot_address(symbols, SYM_X_BAD_MASK);
    struct forwarding found = {
        .bad_colours = hotspot_address(symbols, is_generational ? SYM_Z_LOAD_BAD_MASK
                                                : is_x          ? SYM_X_BAD_MASK
                                                                : SYM_Z_BAD_MASK),
        .offset_mask = variable(memory, symbols, is_x ? SYM_X_OFFSET_MASK : SYM_Z_OFFSET_MASK),
        .generations[YOUNG].good_colours =
            is_generational ? hotspot_address(symbols, SYM_Z_YOUNG_COLOURS) : 0,
        .generations[OLD].good_colours = is_generational ? hotspot_address(symbols, SYM_Z_OLD_COLOURS) : 0,
        .header_bytes = is_x ? layout->x_forwarding_size : layout->z_forwarding_size,
    };
    if (!found.bad_colours ||
        (found.header_bytes | layout->forwarding_shift | layout->forwarding_entries) > UINT16_MAX)
        return found;
    uint64_t granules =
        variable(memory, symbols, is_x ? SYM_X_OFFSET_LIMIT : SYM_Z_OFFSET_LIMIT) >> GRANULE_SHIFT;
    if (!is_generational) {
        uint64_t heap = variable(memory, symbols, is_x ? SYM_X_HEAP_ITSELF : SYM_Z_HEAP_ITSELF);
        found.generations[YOUNG].table = table_among(memory, heap + layout->forwarding_table, 1, granules);
        return found;
    }
    uint64_t young = table_among(memory, variable(memory, symbols, SYM_Z_YOUNG), GENERATION_WORDS_SEARCHED,
                                 granules),
             old = table_among(memory, variable(memory, symbols, SYM_Z_OLD), GENERATION_WORDS_SEARCHED,
                               granules);
    if (young && old && found.generations[YOUNG].good_colours && found.generations[OLD].good_colours) {
        found.generations[YOUNG].table = young;
        found.generations[OLD].table = old;
    }
    return found;
}

// The page that was emptied, if the object was on one. Only a generation that has changed its colours since
// the reference was made can have moved it.
static uint64_t page_of(const struct forwarding *forwarding, const struct memory *memory, uint64_t reference,
                        uint64_t offset)
{
    uint64_t colours = (reference ^ ARCH_Z_INVERTED_BITS) & Z_REMAPPED_BITS, page = 0;
    bool is_old_to_old =
        forwarding->generations[OLD].table && (reference & REMEMBERED_BITS) == REMEMBERED_BITS;
    bool is_good[2] = {false, true};
    for (int i = YOUNG; i <= OLD && forwarding->generations[OLD].table; i++)
        is_good[i] = colours & memory_u64(memory, forwarding->generations[i].good_colours);
    is_good[YOUNG] |= is_old_to_old && !is_good[OLD];
    for (int i = YOUNG; i <= OLD && !page; i++)
        if (!is_good[i])
            page = memory_u64(memory,
                              forwarding->generations[i].table + (offset >> GRANULE_SHIFT) * sizeof(page));
    return page;
}

// Thomas Wang's, which is what ZGC uses.
static uint32_t hash_of(uint32_t index)
{
    uint32_t hash = index * 32767 - 1;
    hash = (hash ^ hash >> 12) * 5;
    hash = (hash ^ hash >> 4) * 2057;
    return hash ^ hash >> 16;
}

// A page starts with its own offset. Its entries are a hash table, by an object's place on the page.
uint64_t forwarding_follow(const struct forwarding *forwarding, const struct memory *memory,
                           const struct layout *layout, uint64_t reference, uint64_t address)
{
    if (!address || !forwarding->generations[YOUNG].table ||
        !(reference & memory_u64(memory, forwarding->bad_colours)))
        return address;
    uint64_t offset = address & forwarding->offset_mask,
             page = page_of(forwarding, memory, reference, offset);
    if (!page)
        return address;
    uint64_t index = (offset - memory_u64(memory, page)) >>
                     memory_u8(memory, page + layout->forwarding_shift) % 64,
             last = memory_u64(memory, page + layout->forwarding_entries) - 1;
    for (uint64_t probe = 0, entry = 1; probe < MAX_COLLISIONS && entry; probe++) {
        entry = memory_u64(memory, page + forwarding->header_bytes +
                                       ((hash_of(index) + probe) & last) * sizeof(entry));
        if (entry && entry >> (1 + NEW_OFFSET_BITS) == index)
            return address - offset + (entry >> 1 & ((UINT64_C(1) << NEW_OFFSET_BITS) - 1));
    }
    return address; // its turn has yet to come
}
