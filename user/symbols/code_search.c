// Finds functions and variables in a file that has no symbols.
#include "symbols/code_search.h"

#define MAX_SEARCHED_BYTES (96 << 20)
#define MAX_REFERENCES (1 << 20)
#define CHUNK_BYTES (256 << 10)
// Longer than any instruction or string that is looked for.
#define OVERLAP_BYTES 64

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

// Chunks overlap, so `visit` can meet one place twice.
static void for_each_chunk(const struct elf_image *file, uint32_t flags, uint32_t flags_mask,
                           void (*visit)(const uint8_t *bytes, size_t size, uint64_t address, void *context),
                           void *context)
{
    uint64_t total = 0;
    for (int i = 0; i < file->segment_count; i++)
        total += MIN(file->segments[i].p_filesz, MAX_SEARCHED_BYTES);
    AUTO_FREE uint8_t *chunk = must(malloc(CHUNK_BYTES + OVERLAP_BYTES));
    for (int i = 0; i < file->segment_count && total < MAX_SEARCHED_BYTES; i++) {
        const GElf_Phdr *segment = &file->segments[i];
        for (uint64_t at = 0; (segment->p_flags & flags_mask) == flags && at < segment->p_filesz;
             at += CHUNK_BYTES) {
            uint64_t address = segment->p_vaddr + at;
            visit(chunk, file->memory.read(&file->memory, address, chunk, CHUNK_BYTES + OVERLAP_BYTES),
                  address, context);
        }
    }
}

static void add_reference(const struct reference *reference, void *context)
{
    struct code_index *index = context;
    if (index->count < MAX_REFERENCES &&
        (!index->count || index->items[index->count - 1].site < reference->site))
        index->items[index->count++] = *reference;
}

static void index_chunk(const uint8_t *bytes, size_t size, uint64_t address, void *context)
{
    arch_find_references(bytes, size, address, add_reference, context);
}

void code_index_read(struct code_index *index, const struct elf_image *file)
{
    // Only the pages that are written to take memory.
    *index = (struct code_index){.file = file, .items = must(malloc(MAX_REFERENCES * sizeof(*index->items)))};
    for_each_chunk(file, PF_X, PF_X, index_chunk, index);
    if (index->count == MAX_REFERENCES)
        index->count = 0;
}

void code_index_free(struct code_index *index)
{
    free(index->items);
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

struct places code_find_bytes(const struct elf_image *file, const void *bytes, size_t size)
{
    struct byte_search search = {.bytes = bytes, .size = size};
    for_each_chunk(file, 0, PF_W, search_chunk, &search);
    return search.found;
}

struct places code_find_pointers(const struct elf_image *file, const struct places *targets)
{
    struct places found = {.overflowed = targets->overflowed};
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
            if (GELF_R_TYPE(relocation.r_info) == ARCH_RELATIVE_RELOCATION &&
                places_have(targets, (uint64_t)relocation.r_addend))
                places_add(&found, relocation.r_offset);
    }
    elf_end(elf);
    return found;
}

struct places code_find_uses(const struct code_index *index, enum reference_kind kind,
                             const struct places *targets, uint64_t offset)
{
    struct places found = {.overflowed = targets->overflowed};
    list_for_each (reference, index)
        if (reference->kind == kind && places_have(targets, reference->target - offset))
            places_add(&found, reference->site);
    return found;
}
