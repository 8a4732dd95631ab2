// Finds a fixed set of names in a file's symbol tables.
#include "symbols/symbol_search.h"

#include "symbols/file_cache.h"

struct pattern {
    const char *text;
    size_t length; // without the '*'
    bool is_prefix;
    bool ambiguous;
    struct symbol *found;
};

struct search {
    struct pattern *patterns;
    size_t count;
};

uint64_t symbol_for_each(const struct elf_image *file,
                         void (*visit)(const char *name, const GElf_Sym *, void *), void *context)
{
    Elf *elf = elf_image_begin(file);
    GElf_Shdr header, names_header = {0};
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header);) {
        if (header.sh_type != (file->has_symtab ? SHT_SYMTAB : SHT_DYNSYM))
            continue;
        Elf_Data *symbols = elf_section_data(section),
                 *names = elf_section_data(elf_getscn(elf, header.sh_link));
        if (!symbols || !names || !names->d_size || ((const char *)names->d_buf)[names->d_size - 1])
            break;
        gelf_getshdr(elf_getscn(elf, header.sh_link), &names_header);
        GElf_Sym symbol;
        for (int i = 0; gelf_getsym(symbols, i, &symbol); i++)
            if (symbol.st_shndx != SHN_UNDEF && symbol.st_name < names->d_size)
                visit((const char *)names->d_buf + symbol.st_name, &symbol, context);
        break;
    }
    elf_image_end(elf);
    return names_header.sh_offset;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(((const struct pattern *)left)->text, ((const struct pattern *)right)->text);
}

static int compare_with_pattern(const void *name, const void *item)
{
    const struct pattern *pattern = item;
    int order = strncmp(name, pattern->text, pattern->length);
    if (order || pattern->is_prefix)
        return order;
    char next = ((const char *)name)[pattern->length];
    return next && next != '.';
}

static void match(const char *name, const GElf_Sym *symbol, void *context)
{
    const struct search *search = context;
    struct pattern *pattern =
        bsearch(name, search->patterns, search->count, sizeof(*pattern), compare_with_pattern);
    if (!pattern)
        return;
    // Link-time optimisation renames a whole function. Any other suffix marks a piece or a changed signature.
    const char *suffix = memchr(name, '.', strnlen(name, MEMORY_MAX_TEXT_BYTES));
    if (suffix && !(text_starts_with(suffix, ".lto_priv.") && strnlen(suffix, 16) <= strlen(".lto_priv.99")))
        return;
    pattern->ambiguous |= pattern->found->address && pattern->found->address != symbol->st_value;
    *pattern->found =
        pattern->ambiguous ? (struct symbol){0} : (struct symbol){symbol->st_value, symbol->st_size};
}

static void read_file(const struct elf_image *file, const void *question, void *result, size_t size)
{
    const char *const *names = question;
    struct symbol *found = result;
    size_t count = size / sizeof(*found);
    AUTO_FREE struct pattern *patterns = allocate_zeroed(count * sizeof(*patterns));
    for (size_t i = 0; i < count; i++) {
        patterns[i] = (struct pattern){names[i], strcspn(names[i], "*"), text_ends_with(names[i], "*"), false,
                                       &found[i]};
    }
    qsort(patterns, count, sizeof(*patterns), by_text);
    symbol_for_each(file, match, &(struct search){patterns, count});
}

void symbol_search(const struct elf_image *file, const char *const names[], size_t count,
                   struct symbol found[])
{
    file_cache_ask(file, names, read_file, found, count * sizeof(*found));
}
