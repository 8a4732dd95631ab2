// An untrusted ELF file, addressed as it would be loaded.
#include "symbols/elf_image.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include "arch.h"
#include "util/transient_error.h"

#define MAX_HEADERS 1024

static const GElf_Phdr *segment_at(const struct elf_image *image, uint64_t address)
{
    for (const GElf_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++)
        if (address >= segment->p_vaddr && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

static size_t read_by_address(const struct memory *memory, uint64_t address, void *buffer, size_t size)
{
    const struct elf_image *image = (const struct elf_image *)memory;
    const GElf_Phdr *segment = segment_at(image, address);
    if (!segment)
        return 0;
    uint64_t within = address - segment->p_vaddr;
    ssize_t length =
        pread(image->fd, buffer, MIN(size, segment->p_filesz - within), (off_t)(segment->p_offset + within));
    if (length < 0)
        transient_error_note();
    return MAX(length, 0);
}

static void initialise_libelf(void)
{
    elf_version(EV_CURRENT);
}

Elf *elf_image_begin(const struct elf_image *image)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise_libelf);
    // libelf allocates by these counts before it checks them.
    Elf64_Ehdr header;
    if (transient_error_check((int)pread(image->fd, &header, sizeof(header), 0)) != sizeof(header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != ARCH_ELF_MACHINE ||
        header.e_phnum > MAX_HEADERS || header.e_shnum > MAX_HEADERS || (header.e_shoff && !header.e_shnum))
        return NULL;
    errno = 0;
    Elf *elf = elf_begin(image->fd, ELF_C_READ, NULL);
    if (!elf)
        transient_error_note();
    return elf;
}

// libelf reads as it goes, and a read that fails looks like a table that ends. Only errno tells them apart.
void elf_image_end(Elf *elf)
{
    if (elf)
        transient_error_note();
    elf_end(elf);
}

Elf_Data *elf_section_data(Elf_Scn *section)
{
    GElf_Shdr header;
    if (!gelf_getshdr(section, &header) || header.sh_size > ELF_MAX_SECTION_BYTES ||
        header.sh_type == SHT_NOBITS || (header.sh_flags & SHF_COMPRESSED))
        return NULL;
    return elf_getdata(section, NULL);
}

// Returns false if the notes are too large to hand to libdw.
static bool read_segments(struct elf_image *image, Elf *elf)
{
    uint64_t note_bytes = 0;
    GElf_Phdr segment;
    for (int i = 0; i < MAX_HEADERS && gelf_getphdr(elf, i, &segment); i++) {
        if (segment.p_type == PT_LOAD && image->segment_count < ELF_MAX_SEGMENTS)
            image->segments[image->segment_count++] = segment;
        else if (segment.p_type == PT_GNU_EH_FRAME)
            image->function_table = segment.p_vaddr;
        else if (segment.p_type == PT_NOTE)
            note_bytes += MIN(segment.p_filesz, ELF_MAX_SECTION_BYTES);
    }
    return note_bytes < ELF_MAX_SECTION_BYTES;
}

// The same for the sections that libdw reads to find the build id and the debuglink.
static bool read_sections(struct elf_image *image, Elf *elf)
{
    size_t names;
    GElf_Shdr header;
    if (!elf_nextscn(elf, NULL))
        return true;
    if (elf_getshdrstrndx(elf, &names) != 0 || !elf_section_data(elf_getscn(elf, names)))
        return false;
    uint64_t bytes = 0;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        image->has_symtab |= header.sh_type == SHT_SYMTAB;
        if (header.sh_type == SHT_NOTE ||
            text_equals(elf_strptr(elf, names, header.sh_name), ".gnu_debuglink"))
            bytes += MIN(header.sh_size, ELF_MAX_SECTION_BYTES);
    }
    return bytes < ELF_MAX_SECTION_BYTES;
}

static void read_identity(struct elf_image *image, Elf *elf)
{
    const void *id;
    ssize_t length = dwelf_elf_gnu_build_id(elf, &id);
    for (ssize_t i = 0; i < length && 2 * (size_t)i + 2 < sizeof(image->build_id); i++)
        snprintf(image->build_id + 2 * i, 3, "%02x", ((const uint8_t *)id)[i]);
    const char *link = dwelf_elf_gnu_debuglink(elf, &image->debuglink_crc);
    if (link)
        snprintf(image->debuglink, sizeof(image->debuglink), "%s", link);
}

const char *elf_image_open(struct elf_image *image, int fd)
{
    *image = (struct elf_image){.memory.read = read_by_address, .fd = fd};
    Elf *elf = elf_image_begin(image);
    if (!elf)
        return "it is not an ELF file for " ARCH_NAME;
    bool sound = read_segments(image, elf) && read_sections(image, elf) && image->segment_count;
    if (sound)
        read_identity(image, elf);
    elf_image_end(elf);
    return sound ? NULL : "it is truncated or damaged";
}

struct file_identity elf_image_identity(const struct elf_image *image)
{
    struct stat status = {0};
    fstat(image->fd, &status);
    struct file_identity identity = {status.st_dev, status.st_ino, status.st_size, status.st_ctim, ""};
    memcpy(identity.build_id, image->build_id, sizeof(identity.build_id));
    return identity;
}

bool file_identity_equals(const struct file_identity *a, const struct file_identity *b)
{
    return a->device == b->device && a->inode == b->inode && a->size == b->size &&
           a->changed.tv_sec == b->changed.tv_sec && a->changed.tv_nsec == b->changed.tv_nsec &&
           text_equals(a->build_id, b->build_id);
}

void elf_image_close(struct elf_image *image)
{
    close_variable(&image->fd);
}

bool elf_image_file_offset(const struct elf_image *image, uint64_t address, uint64_t *offset)
{
    const GElf_Phdr *segment = segment_at(image, address);
    *offset = segment ? address - segment->p_vaddr + segment->p_offset : 0;
    return segment;
}

bool elf_image_bias(const struct elf_image *image, const struct mapping *mapping, uint64_t *bias)
{
    uint64_t mapping_end = mapping->file_offset + (mapping->end - mapping->start);
    for (const GElf_Phdr *segment = image->segments; segment < image->segments + image->segment_count;
         segment++) {
        if ((segment->p_flags & PF_X) && segment->p_offset < mapping_end &&
            mapping->file_offset < segment->p_offset + segment->p_filesz) {
            *bias = mapping->start - mapping->file_offset + segment->p_offset - segment->p_vaddr;
            return true;
        }
    }
    return false;
}

uint64_t elf_image_function_start(const struct elf_image *image, uint64_t address)
{
    // Every linker writes the table in this one form: sorted pairs of offsets from the header.
    struct {
        uint8_t version, frames_encoding, count_encoding, table_encoding;
        int32_t frames;
        uint32_t count;
    } header;
    uint64_t table = image->function_table, start = 0;
    if (!table || !memory_read(&image->memory, table, &header, sizeof(header)) || header.version != 1 ||
        header.count_encoding != DW_EH_PE_udata4 ||
        header.table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
        return 0;
    for (uint64_t low = 0, high = header.count; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        int32_t offset;
        if (!memory_read(&image->memory, table + sizeof(header) + 8 * middle, &offset, sizeof(offset)))
            return 0;
        if (table + offset <= address) {
            start = table + offset;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return start;
}
