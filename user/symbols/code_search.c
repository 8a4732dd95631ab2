// Finds functions and variables in a file that has no symbols.
#include "symbols/code_search.h"

#define MAX_SEARCHED_BYTES (96 << 20)
#define MAX_CANDIDATES 64
#define MAX_DECODED_BYTES (256 << 10)
#define CHUNK_BYTES (256 << 10)
// Longer than any instruction or string that is looked for.
#define OVERLAP_BYTES 64
#define INSTRUCTION_BYTES 16

bool places_have(const struct places *places, uint64_t address)
{
    list_for_each (place, places)
        if (*place == address)
            return true;
    return false;
}

void places_add(struct places *places, uint64_t address)
{
    if (places_have(places, address))
        return;
    if (places->count < MAX_PLACES)
        places->items[places->count++] = address;
    else
        places->overflowed = true;
}

uint64_t places_only(const struct places *places)
{
    return places->count == 1 && !places->overflowed ? places->items[0] : 0;
}

// Visits the code, the writable data or the rest, by a section's flags. Chunks overlap, so `visit` can meet
// one place twice. False for a file past the size limit.
static bool for_each_chunk(const struct elf_image *file, uint64_t sort,
                           void (*visit)(const uint8_t *bytes, size_t size, uint64_t address, void *context),
                           void *context)
{
    AUTO_FREE uint8_t *chunk = must(malloc(CHUNK_BYTES + OVERLAP_BYTES));
    uint64_t flags = SHF_ALLOC | sort, total = 0;
    Elf *elf = elf_image_begin(file);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type != SHT_PROGBITS ||
            (header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_WRITE)) != flags)
            continue;
        total += MIN(header.sh_size, MAX_SEARCHED_BYTES);
        for (uint64_t at = 0; total < MAX_SEARCHED_BYTES && at < header.sh_size; at += CHUNK_BYTES) {
            uint64_t address = header.sh_addr + at;
            size_t size = MIN(header.sh_size - at, CHUNK_BYTES + OVERLAP_BYTES);
            visit(chunk, file->memory.read(&file->memory, address, chunk, size), address, context);
        }
    }
    elf_image_end(elf);
    return total < MAX_SEARCHED_BYTES;
}

struct byte_search {
    const void *bytes;
    size_t size;
    struct places found;
};

static void search_chunk(const uint8_t *bytes, size_t size, uint64_t address, void *context)
{
    struct byte_search *search = context;
    for (const uint8_t *at = bytes; !search->found.overflowed && (at = memmem(at, size - (size_t)(at - bytes),
                                                                              search->bytes, search->size));
         at++)
        places_add(&search->found, address + (uint64_t)(at - bytes));
}

static struct places find_bytes(const struct elf_image *file, uint64_t sort, const void *bytes, size_t size)
{
    struct byte_search search = {.bytes = bytes, .size = size};
    if (!for_each_chunk(file, sort, search_chunk, &search))
        search.found.overflowed = true;
    return search.found;
}

struct places code_find_bytes(const struct elf_image *file, const void *bytes, size_t size)
{
    return find_bytes(file, 0, bytes, size);
}

struct places code_find_writable_bytes(const struct elf_image *file, const void *bytes, size_t size)
{
    return find_bytes(file, SHF_WRITE, bytes, size);
}

// The other ends of the relocations of one type that are at these places, or else that lead to them.
static struct places follow_relocations(const struct elf_image *file, uint32_t type,
                                        const struct places *ends, bool forwards)
{
    struct places found = {.overflowed = ends->overflowed};
    Elf *elf = elf_image_begin(file);
    GElf_Shdr header;
    uint64_t bytes = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type != SHT_RELA ||
            (bytes += MIN(header.sh_size, ELF_MAX_SECTION_BYTES)) > ELF_MAX_SECTION_BYTES)
            continue;
        Elf_Data *data = elf_section_data(section);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_info == GELF_R_INFO(0, type) &&
                places_have(ends, forwards ? relocation.r_offset : (uint64_t)relocation.r_addend))
                places_add(&found, forwards ? (uint64_t)relocation.r_addend : relocation.r_offset);
    }
    elf_image_end(elf);
    return found;
}

struct places code_find_pointers(const struct elf_image *file, const struct places *targets)
{
    return follow_relocations(file, ARCH_RELATIVE_RELOCATION, targets, false);
}

uint64_t code_pointer_at(const struct elf_image *file, uint64_t place)
{
    struct places found = follow_relocations(file, ARCH_RELATIVE_RELOCATION,
                                             &(struct places){.items = {place}, .count = 1}, true);
    return places_only(&found);
}

uint64_t code_find_own_tls_module(const struct elf_image *file)
{
    return follow_relocations(file, ARCH_TLS_MODULE_RELOCATION, &(struct places){.count = 1}, false).items[0];
}

struct near_search {
    uint64_t from, to;
    struct references found;
};

static void keep_if_near(const struct reference *reference, void *context)
{
    struct near_search *search = context;
    if (reference->site >= search->from && reference->site <= search->to &&
        search->found.count < MAX_NEAR_REFERENCES)
        search->found.items[search->found.count++] = *reference;
}

struct references code_references_near(const struct elf_image *file, uint64_t place, size_t before,
                                       size_t after)
{
    struct near_search search = {.from = place - MIN(before, place), .to = place + after};
    uint64_t function = elf_image_function_start(file, place);
    if (function && place - function <= MAX_DECODED_BYTES) {
        size_t size = search.to - function + INSTRUCTION_BYTES;
        AUTO_FREE uint8_t *code = must(malloc(size));
        arch_find_references(code, file->memory.read(&file->memory, function, code, size), function,
                             keep_if_near, &search);
    }
    return search.found;
}

struct use_search {
    const struct elf_image *file;
    enum reference_kind kind;
    const struct places *targets;
    uint64_t offset;
    int candidates;
    uint64_t decoded_bytes;
    struct places found;
};

static void check_candidate(uint64_t place, void *context)
{
    struct use_search *search = context;
    if (search->found.overflowed)
        return;
    search->decoded_bytes += MIN(place - elf_image_function_start(search->file, place), UINT32_MAX);
    if (++search->candidates > MAX_CANDIDATES || search->decoded_bytes > MAX_DECODED_BYTES) {
        search->found.overflowed = true;
        return;
    }
    struct references near = code_references_near(search->file, place, INSTRUCTION_BYTES, 0);
    list_for_each (reference, &near)
        if (reference->kind == search->kind &&
            places_have(search->targets, reference->target - search->offset))
            places_add(&search->found, reference->site);
}

static void find_candidates(const uint8_t *bytes, size_t size, uint64_t address, void *context)
{
    struct use_search *search = context;
    list_for_each (target, search->targets)
        arch_find_candidates(bytes, size, address, search->kind, *target + search->offset, check_candidate,
                             search);
}

// Decoding all of a runtime would take seconds, so only the functions that have a candidate are decoded.
struct places code_find_uses(const struct elf_image *file, enum reference_kind kind,
                             const struct places *targets, uint64_t offset)
{
    struct use_search search = {file, kind, targets, offset, .found.overflowed = targets->overflowed};
    if (targets->count && !targets->overflowed &&
        !for_each_chunk(file, SHF_EXECINSTR, find_candidates, &search))
        search.found.overflowed = true;
    return search.found;
}
