// Working out what a lookup function returns, on this binary's own code and on noise.
#include "unit.h"

#include <unistd.h>

#include "arch.h"
#include "process/process.h"

__asm__(".text\n"
        "sample_switch: endbr64; push %rbp; mov %rsp,%rbp; cmp $1,%edi; ja 3f\n"
        "  lea 4f(%rip),%rdx; mov %edi,%edi; movslq (%rdx,%rdi,4),%rax; add %rdx,%rax; notrack jmp *%rax\n"
        "1: mov $70000,%eax; pop %rbp; ret\n"
        "2: lea 4f(%rip),%rax; pop %rbp; ret\n"
        "3: xor %eax,%eax; pop %rbp; ret\n"
        "4: .long 1b-4b, 2b-4b\n");
uint64_t sample_switch(uint32_t argument);

TEST(evaluating_a_switch_equals_running_it)
{
    struct process self;
    assert_true(process_open(&self, getpid()) && process_open_memory(&self));
    for (uint32_t argument = 0; argument < 3; argument++) {
        uint64_t result;
        assert_true(arch_evaluate_lookup(&self.memory, (uintptr_t)sample_switch, argument, &result));
        assert_int_equal(result, sample_switch(argument));
    }
    process_close(&self);
}

TEST(a_call_a_loop_or_cut_off_code_gives_no_answer)
{
    static const char *const functions[] = {"\xe8\x01\x01\x01\x01\xc3",
                                            "\x48\x8d\x05\xf9\xff\xff\xff\xff\xe0", "\xb8\x01"};
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        struct memory_copy code = memory_copy_of(0x1000, functions[i], strlen(functions[i]));
        assert_false(arch_evaluate_lookup(&code.memory, 0x1000, 0, &(uint64_t){0}));
    }
}
