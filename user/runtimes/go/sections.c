// The parts of a Go program's file that its linker names.
#include "runtimes/go/sections.h"

#include "arch.h"

#define BUILD_INFO_MAGIC "\xff Go buildinf:"
#define TEXTS_ARE_INLINE 2

struct build_info {
    char magic[sizeof(BUILD_INFO_MAGIC) - 1];
    uint8_t pointer_bytes;
    uint8_t flags;
    uint8_t unused[16];
    uint8_t version_bytes;
};

struct go_sections go_sections_find(const struct elf_image *file)
{
    struct go_sections found = {0};
    Elf *elf = elf_image_begin(file);
    size_t names;
    GElf_Shdr header;
    bool has_names = elf && elf_getshdrstrndx(elf, &names) == 0 && elf_section_data(elf_getscn(elf, names));
    for (Elf_Scn *section = NULL;
         has_names && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        const char *name = elf_strptr(elf, names, header.sh_name);
        if (text_equals(name, ".go.buildinfo"))
            found.build_info = header.sh_addr;
        else if (text_equals(name, ".gopclntab") || text_equals(name, ".data.rel.ro.gopclntab"))
            found.function_table = header.sh_addr;
        else if (text_equals(name, ".go.module"))
            found.module = header.sh_addr;
    }
    elf_image_end(elf);
    return found;
}

bool go_sections_read_version(const struct elf_image *file, const struct go_sections *sections,
                              char version[GO_VERSION_BYTES])
{
    struct build_info info;
    char text[GO_VERSION_BYTES] = "";
    if (!memory_read(&file->memory, sections->build_info, &info, sizeof(info)) ||
        memcmp(info.magic, BUILD_INFO_MAGIC, sizeof(info.magic)) != 0 || !(info.flags & TEXTS_ARE_INLINE) ||
        info.version_bytes > INT8_MAX ||
        !memory_read(&file->memory, sections->build_info + sizeof(info), text,
                     MIN(info.version_bytes, sizeof(text) - 1)))
        return false;
    // "devel " may come before it, and a date or the experiments that are on after it.
    const char *number = strstr(text, "go");
    if (number)
        snprintf(version, GO_VERSION_BYTES, "%.*s", (int)strcspn(number + 2, " "), number + 2);
    return number && *version;
}

static uint64_t relocated_to(Elf_Scn *section, uint64_t address)
{
    Elf_Data *data = elf_section_data(section);
    GElf_Rela relocation;
    for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
        if (relocation.r_offset == address && GELF_R_TYPE(relocation.r_info) == ARCH_RELATIVE_RELOCATION)
            return relocation.r_addend;
    return 0;
}

uint64_t go_sections_read_pointer(const struct elf_image *file, uint64_t address)
{
    uint64_t value = memory_u64(&file->memory, address);
    Elf *elf = value ? NULL : elf_image_begin(file);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL;
         elf && (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type == SHT_RELA) { // the first is for data
            value = relocated_to(section, address);
            break;
        }
    }
    elf_image_end(elf);
    return value;
}
