// Searching a file without symbols. The file is this program, which imitates HotSpot's counters.
#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "runtimes/coreclr/landmarks.h"
#include "runtimes/hotspot/stripped.h"

#define FUNCTION(name, body) ".text\n" name ": .cfi_startproc\n" body "; ret\n.cfi_endproc\n"
#define COUNTER(text, name)                                                                                  \
    ".lcomm " name "_counter, 8\n.section .rodata\n" name "_text: .string \"" text "\"\n" FUNCTION(          \
        name "_make", "lea " name "_text(%rip),%rsi; call " name "; mov %rax," name "_counter(%rip)")        \
        FUNCTION(name "_get", "mov " name "_counter(%rip),%rax; mov 0x28(%rax),%rax; mov (%rax),%rax")       \
            FUNCTION(name, "push %rbx; mov " name                                                            \
                           "_counter(%rip),%rax; mov 0x28(%rax),%rax; add %rdi,(%rax); pop %rbx")

__asm__(COUNTER("safepoints", "sample_begin") COUNTER("safepointSyncTime", "sample_synchronized")
            COUNTER("safepointTime", "sample_end"));
// The bytes of a load of a counter, inside a constant.
__asm__(FUNCTION("sample_decoy",
                 ".byte 0x48, 0xb8, 0x90; mov sample_begin_counter(%rip),%rax; add %rdi,(%rax)"));
extern const char sample_begin[], sample_synchronized[], sample_end[];

static int copy_of_self(void)
{
    AUTO_CLOSE int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    int copy = memfd_create("copy", MFD_CLOEXEC);
    assert_true(sendfile(copy, self, NULL, INT32_MAX) > 0);
    return copy;
}

TEST(the_function_that_adds_to_a_counter_is_found_and_not_its_getter_or_a_decoy)
{
    struct elf_image file;
    struct hotspot_symbols symbols = {0};
    assert_null(elf_image_open(&file, copy_of_self()));
    stripped_find_safepoints(&symbols, &file);
    uint64_t begin = symbols.found[SYM_SAFEPOINT_BEGIN].address;
    assert_int_equal(begin % MEMORY_PAGE_BYTES, (uintptr_t)sample_begin % MEMORY_PAGE_BYTES);
    assert_int_equal(symbols.found[SYM_SAFEPOINT_SYNCHRONIZED].address - begin,
                     (uintptr_t)sample_synchronized - (uintptr_t)sample_begin);
    assert_int_equal(symbols.found[SYM_SAFEPOINT_END].address - begin,
                     (uintptr_t)sample_end - (uintptr_t)sample_begin);
    assert_int_equal(landmarks_find(&file).suspend_begin, 0);
    elf_image_close(&file);
}

static void add_candidate(uint64_t place, void *places)
{
    places_add(places, place);
}

TEST(a_displacement_is_a_candidate_wherever_it_lies)
{
    // The higher bytes of the displacement change half way along.
    static const uint64_t address = 0x400000, targets[] = {0x900080, 0x100080};
    for (size_t i = 0; i < COUNT_OF(targets); i++) {
        for (size_t at = 0; at <= 252; at++) {
            uint8_t code[256] = {0};
            uint32_t displacement = targets[i] - (address + at + sizeof(displacement));
            memcpy(code + at, &displacement, sizeof(displacement));
            struct places found = {0};
            arch_find_candidates(code, sizeof(code), address, REFERENCE_LOAD, targets[i], add_candidate,
                                 &found);
            assert_int_equal(places_only(&found), address + at);
        }
    }
}

TEST(a_search_with_two_answers_or_too_many_has_none)
{
    struct places places = {0};
    places_add(&places, 7);
    places_add(&places, 7);
    assert_int_equal(places_only(&places), 7);
    places_add(&places, 8);
    assert_int_equal(places_only(&places), 0);
    for (uint64_t address = 100; address < 100 + MAX_PLACES; address++)
        places_add(&places, address);
    assert_true(places.overflowed);
}

TEST(a_damaged_file_gives_function_starts_or_nothing)
{
    uint64_t seed = 6;
    int opened = 0;
    for (int round = 0; round < 40; round++) {
        int fd = copy_of_self();
        uint64_t size = (uint64_t)lseek(fd, 0, SEEK_END);
        for (int i = 0; i < 200; i++) {
            uint64_t noise = unit_random(&seed);
            uint64_t offset = unit_random(&seed) % (i < 2 ? 1024 : size); // the headers get their share
            assert_int_equal(pwrite(fd, &noise, sizeof(noise), (off_t)offset), sizeof(noise));
        }
        if (round % 4 == 0)
            assert_int_equal(ftruncate(fd, (off_t)(unit_random(&seed) % size)), 0);
        struct elf_image file;
        struct hotspot_symbols symbols = {0};
        if (!elf_image_open(&file, fd)) {
            opened++;
            stripped_find_safepoints(&symbols, &file);
            assert_int_equal(landmarks_find(&file).suspend_begin, 0);
            uint64_t begin = symbols.found[SYM_SAFEPOINT_BEGIN].address;
            assert_true(!begin || elf_image_function_start(&file, begin) == begin);
        }
        elf_image_close(&file);
    }
    assert_true(opened > 10);
}
