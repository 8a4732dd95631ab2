// A library: its symbols and unwind tables, and the searches for functions in a stripped one.
#include "fuzz.h"

#include <unistd.h>

#include "runtimes/coreclr/landmarks.h"
#include "runtimes/hotspot/stripped.h"
#include "symbols/module.h"

// A probe anywhere else would corrupt the process.
static void check_is_function(const struct elf_image *file, uint64_t address)
{
    if (address && elf_image_function_start(file, address) != address)
        abort();
}

static void name_and_unwind(int fd, size_t size)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CLOSE int directory_fd = fuzz_process_directory(fd, (const char *[]){"map_files/0-10000", NULL});
    uint64_t bias;
    struct module *module = module_open(&(struct process){.directory_fd = directory_fd},
                                        &(struct mapping){.end = 0x10000, .path = "/lib.so"}, &bias);
    if (!module)
        return;
    struct unwind_rule rule;
    for (uint64_t address = 0; address < size; address += 61) {
        module_function_name(module, address, &arena);
        module_unwind_rule(module, address, &rule);
    }
    module_close(module);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = fuzz_file(data, size);
    struct elf_image file;
    if (!elf_image_open(&file, dup(fd))) {
        static const char *const names[] = {"safepoint_begin", "safepoint_e*"};
        struct hotspot_symbols symbols = {0};
        struct symbol found[COUNT_OF(names)];
        symbol_search(&file, names, COUNT_OF(names), found);
        stripped_find_safepoints(&symbols, &file);
        struct landmarks landmarks = landmarks_find(&file);
        check_is_function(&file, symbols.found[SYM_SAFEPOINT_BEGIN].address);
        check_is_function(&file, landmarks.suspend_begin);
        name_and_unwind(fd, size);
    }
    elf_image_close(&file);
    return 0;
}
