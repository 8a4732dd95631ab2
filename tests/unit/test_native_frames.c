// A frame is named for the file that is mapped now.
#include "unit.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "stacks/native_frames.h"

#define PAGE_BYTES 4096

static void *map_code(const char *name, void *address)
{
    AUTO_CLOSE int fd = memfd_create(name, MFD_CLOEXEC);
    void *code =
        mmap(address, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE | (address ? MAP_FIXED : 0), fd, 0);
    assert_ptr_not_equal(code, MAP_FAILED);
    return code;
}

static const char *name_at(struct address_space *space, const struct process *process, void *code,
                           struct arena *arena)
{
    struct stack stack = {0};
    native_frames_walk(space, process, NULL, &process->memory,
                       &(struct frame_registers){.pc = (uintptr_t)code}, &stack, arena);
    assert_int_equal(stack.frames.count, 1);
    return stack.frames.items[0].name;
}

TEST(a_library_in_the_place_of_an_unloaded_one_has_its_own_name)
{
    AUTO_ARENA struct arena arena = {0};
    struct process self;
    struct address_space space = {0};
    assert_true(process_open(&self, getpid()));
    void *code = map_code("old", NULL);
    assert_contains(name_at(&space, &self, code, &arena), "memfd:old+");
    map_code("new", code);
    space.read_ns -= 1000 * space.read_cost_ns; // time passes
    assert_contains(name_at(&space, &self, code, &arena), "memfd:new+");
    munmap(code, PAGE_BYTES);
    address_space_clear(&space);
    process_close(&self);
}
