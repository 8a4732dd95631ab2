// The runtime's own table of its program's functions.
#include "runtimes/go/function_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
#define MAX_FUNCTIONS (1 << 24)
#define MAX_FUNCTIONS_SEARCHED (1 << 16)
#define MAX_BYTES_SEARCHED (512 << 20)
#define CHUNK_BYTES (64 << 10)
#define MAX_NAME_BYTES 256
#define LONGEST_WANTED_NAME 64
// From Go 1.26, only the module's data says where the code starts.
#define MODULE_TEXT_OFFSET 176
// In a function's description.
#define FRAME_SIZES_OFFSET 16
#define FLAGS_OFFSET_1_18 37
#define FLAGS_OFFSET_1_20 41
#define FLAG_IS_OUTERMOST 1
#define FLAG_SETS_STACK_POINTER 2
#define MAX_FRAME_SIZES_BYTES 2048

struct header {
    uint32_t magic;
    uint16_t zero;
    uint8_t instruction_bytes, pointer_bytes;
    uint64_t function_count, file_count;
    uint64_t text;
    uint64_t names_offset;
    uint64_t unused[2];
    uint64_t values_offset;
    uint64_t entries_offset;
};

// They are in the order of their code, and one more says where the last ends.
struct entry {
    uint32_t code_offset;
    uint32_t description_offset; // from the first entry; that has the code's offset again, and the name's
};

static bool is_header(const struct header *header)
{
    return (header->magic == MAGIC_1_18 || header->magic == MAGIC_1_20) && !header->zero &&
           header->pointer_bytes == sizeof(uint64_t) && header->function_count &&
           header->function_count < MAX_FUNCTIONS && header->names_offset >= sizeof(*header) &&
           header->names_offset < header->entries_offset;
}

// An external linker can merge the table's section into another, which it makes read-only after relocating.
static uint64_t search_for_header(const struct elf_image *file)
{
    AUTO_FREE char *chunk = must(malloc(CHUNK_BYTES + sizeof(struct header)));
    int chunks_left = MAX_BYTES_SEARCHED / CHUNK_BYTES;
    for (const GElf_Phdr *segment = file->segments; segment < file->segments + file->segment_count;
         segment++) {
        for (uint64_t done = 0; segment->p_flags & PF_W && done < segment->p_filesz && chunks_left-- > 0;
             done += CHUNK_BYTES) {
            uint64_t address = (segment->p_vaddr + done + 7) & ~UINT64_C(7);
            size_t size =
                file->memory.read(&file->memory, address, chunk, CHUNK_BYTES + sizeof(struct header));
            if (!size)
                break;
            for (size_t at = 0; at + sizeof(struct header) <= size; at += sizeof(uint64_t))
                if (is_header((const struct header *)(chunk + at)))
                    return address + at;
        }
    }
    return 0;
}

struct go_function_table go_function_table_find(const struct elf_image *file,
                                                const struct go_sections *sections)
{
    uint64_t address = sections->function_table ? sections->function_table : search_for_header(file);
    struct header header;
    if (!address || !memory_read(&file->memory, address, &header, sizeof(header)) || !is_header(&header))
        return (struct go_function_table){0};
    uint64_t text =
        go_sections_read_pointer(file, sections->module ? sections->module + MODULE_TEXT_OFFSET
                                                        : address + offsetof(struct header, text));
    return (struct go_function_table){.count = text ? header.function_count : 0,
                                      .entries = address + header.entries_offset,
                                      .names = address + header.names_offset,
                                      .text = text,
                                      .values = address + header.values_offset,
                                      .instruction_bytes = header.instruction_bytes,
                                      .flags_offset =
                                          header.magic == MAGIC_1_18 ? FLAGS_OFFSET_1_18 : FLAGS_OFFSET_1_20};
}

static uint64_t start_of(const struct go_function_table *table, const struct memory *file, uint64_t index)
{
    return table->text + memory_u32(file, table->entries + index * sizeof(struct entry));
}

// 0 if the table is damaged there.
static uint64_t name_of(const struct go_function_table *table, const struct memory *file, uint64_t index)
{
    struct entry entry;
    uint32_t description[2];
    bool is_sound =
        memory_read(file, table->entries + index * sizeof(entry), &entry, sizeof(entry)) &&
        memory_read(file, table->entries + entry.description_offset, description, sizeof(description)) &&
        description[0] == entry.code_offset;
    return is_sound ? table->names + description[1] : 0;
}

void go_function_table_search(const struct go_function_table *table, const struct memory *file,
                              const char *const names[], size_t count, struct go_function found[])
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(file);
    const struct memory *memory = &cache->memory;
    memset(found, 0, count * sizeof(*found));
    size_t left = count;
    for (uint64_t index = 0; left && index < MIN(table->count, MAX_FUNCTIONS_SEARCHED); index++) {
        char name[LONGEST_WANTED_NAME + 1] = "";
        uint64_t address = name_of(table, memory, index);
        if (!address)
            return;
        memory->read(memory, address, name, LONGEST_WANTED_NAME);
        for (size_t i = 0; i < count; i++) {
            if (found[i].start || !text_equals(name, names[i]))
                continue;
            found[i] =
                (struct go_function){start_of(table, memory, index), start_of(table, memory, index + 1)};
            left--;
        }
    }
}

bool go_function_table_covers(const struct go_function_table *table, const struct memory *file,
                              uint64_t address)
{
    return table->count && address >= table->text && address < start_of(table, file, table->count);
}

static uint64_t index_of(const struct go_function_table *table, const struct memory *file, uint64_t address)
{
    uint64_t low = 0;
    for (uint64_t high = table->count; high - low > 1;) {
        uint64_t middle = low + (high - low) / 2;
        *(start_of(table, file, middle) <= address ? &low : &high) = middle;
    }
    return low;
}

const char *go_function_table_name(const struct go_function_table *table, const struct memory *file,
                                   uint64_t address, struct arena *arena)
{
    if (!go_function_table_covers(table, file, address))
        return NULL;
    uint64_t name = name_of(table, file, index_of(table, file, address));
    return name ? memory_text(file, name, MAX_NAME_BYTES, arena) : NULL;
}

// Seven bits to a byte, lowest first. 0 past the end.
static uint32_t next_number(const uint8_t **at, const uint8_t *end)
{
    uint32_t number = 0;
    for (int shift = 0; shift < 32 && *at < end; shift += 7) {
        number |= (uint32_t)(**at & 0x7f) << shift;
        if (*(*at)++ < 0x80)
            return number;
    }
    return 0;
}

// The list has pairs: a change of the size, with its sign in the lowest bit, and for how much code that
// holds.
optional go_function_table_frame_bytes(const struct go_function_table *table, const struct memory *file,
                                       uint64_t address)
{
    if (!go_function_table_covers(table, file, address))
        return (optional){0};
    uint64_t index = index_of(table, file, address), end = start_of(table, file, index);
    uint64_t description = table->entries + memory_u32(file, table->entries + index * sizeof(struct entry) +
                                                                 offsetof(struct entry, description_offset));
    if (memory_u8(file, description + table->flags_offset) & (FLAG_IS_OUTERMOST | FLAG_SETS_STACK_POINTER))
        return (optional){0};
    uint8_t list[MAX_FRAME_SIZES_BYTES];
    size_t size = file->read(file, table->values + memory_u32(file, description + FRAME_SIZES_OFFSET), list,
                             sizeof(list));
    int64_t bytes = -1;
    for (const uint8_t *at = list; end <= address;) {
        uint32_t change = next_number(&at, list + size);
        if (!change)
            return (optional){0};
        bytes += change & 1 ? -(int64_t)(change >> 1) - 1 : change >> 1;
        end += (uint64_t)next_number(&at, list + size) * table->instruction_bytes;
    }
    return (optional){bytes, bytes >= 0};
}
