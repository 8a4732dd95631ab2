// The tables of native files are kept within one budget.
#include "unit.h"

#include <fcntl.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "symbols/module.h"

#define FILES 12
#define FRAME_BYTES (30 << 20)

// This program, claiming to have a huge unwind table.
static int swollen_copy(void)
{
    AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    int copy = memfd_create("swollen", MFD_CLOEXEC);
    assert_int_equal(ftruncate(copy, sendfile(copy, self, NULL, INT32_MAX) + FRAME_BYTES), 0);
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(self, ELF_C_READ, NULL);
    const Elf64_Ehdr *file = elf64_getehdr(elf);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        Elf64_Shdr header = *elf64_getshdr(section);
        header.sh_size = FRAME_BYTES;
        off_t at = (off_t)(file->e_shoff + elf_ndxscn(section) * sizeof(header));
        if (text_equals(elf_strptr(elf, file->e_shstrndx, header.sh_name), ".eh_frame"))
            assert_int_equal(pwrite(copy, &header, sizeof(header), at), sizeof(header));
    }
    elf_end(elf);
    return copy;
}

TEST(many_huge_unwind_tables_are_not_all_kept)
{
    AUTO_ARENA struct arena arena = {0};
    char directory[] = "/tmp/modules-XXXXXX";
    const char *links = arena_printf(&arena, "%s/map_files", mkdtemp(directory));
    const char *link = arena_printf(&arena, "%s/0-10000000", links);
    mkdir(links, 0700);
    AUTO_CLOSE int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct module *modules[FILES];
    for (size_t i = 0; i < FILES; i++) {
        AUTO_CLOSE int fd = swollen_copy();
        assert_int_equal(symlink(arena_printf(&arena, "/proc/self/fd/%d", fd), link), 0);
        modules[i] = module_open(&(struct process){.directory_fd = directory_fd},
                                 &(struct mapping){.end = 0x10000000, .path = "/lib.so"}, &(uint64_t){0});
        unlink(link);
        assert_non_null(modules[i]);
        module_unwind_rule(modules[i], 0, &(struct unwind_rule){0});
    }
    rmdir(links);
    rmdir(directory);
#ifndef SANITIZED // its allocator keeps no such count
    assert_in_range((mallinfo2().hblkhd + mallinfo2().uordblks) / FRAME_BYTES, 1, FILES / 2);
#endif
    for (size_t i = 0; i < FILES; i++)
        module_close(modules[i]);
}
