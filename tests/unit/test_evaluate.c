// Reading machine code: what a lookup function returns, where code jumps, and which fields it logs.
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

#define SAMPLE(name, body)                                                                                   \
    __asm__(".section .rodata\n" #name ": " body "\n" #name "_end:\n.text\n");                               \
    extern const uint8_t name[], name##_end[]
#define SIZE_OF_SAMPLE(name) ((uintptr_t)name##_end - (uintptr_t)(name))

SAMPLE(sample_getter, "mov 8(%rdi),%rax; ret");
SAMPLE(sample_setter, "mov %rdi,sample_setter(%rip); ret");

TEST(code_that_reads_an_object_or_writes_gives_no_answer)
{
    struct memory_copy getter = memory_copy_of(0x1000, sample_getter, SIZE_OF_SAMPLE(sample_getter));
    struct memory_copy setter = memory_copy_of(0x1000, sample_setter, SIZE_OF_SAMPLE(sample_setter));
    assert_false(arch_evaluate_lookup(&getter.memory, 0x1000, 0, &(uint64_t){0}));
    assert_false(arch_evaluate_lookup(&setter.memory, 0x1000, 0, &(uint64_t){0}));
    assert_int_equal(arch_first_field_loaded(sample_getter, SIZE_OF_SAMPLE(sample_getter)), 8);
}

// The constants hold the bytes of a jump and of a trap's request, and 6 is no instruction.
SAMPLE(sample_jumps, "movabs $0xe9e9e9e9,%rax; movabs $0xffff00f6be,%rax; .byte 6; jne sample_jumps + 1000");
SAMPLE(sample_trap, "mov %rax,(%rsp); mov $-10,%esi");

static void add_target(uint64_t target, void *sum)
{
    *(uint64_t *)sum += target;
}

TEST(a_constant_does_not_pass_for_an_instruction)
{
    uint64_t sum = 0;
    arch_find_jumps(sample_jumps, SIZE_OF_SAMPLE(sample_jumps), 5000, add_target, &sum);
    assert_int_equal(sum, 6000);
    assert_false(arch_requests_trap(sample_jumps, SIZE_OF_SAMPLE(sample_jumps)));
    assert_true(arch_requests_trap(sample_trap, SIZE_OF_SAMPLE(sample_trap)));
}

// The second call's value is no longer a field's.
SAMPLE(sample_logger, "movsd 200(%r12),%xmm9; lea sample_logger + 500(%rip),%rsi; addsd 208(%r12),%xmm9\n"
                      "movapd %xmm9,%xmm0; call sample_logger\n"
                      "movsd 216(%rbx),%xmm0; lea sample_logger + 600(%rip),%rsi; mulsd %xmm1,%xmm0\n"
                      "call sample_logger");

static bool accept_address(uint64_t address, void *context)
{
    (void)address, (void)context;
    return true;
}

static void keep_field(const struct logged_field *field, void *last)
{
    *(struct logged_field *)last = *field;
}

TEST(a_logged_name_is_paired_with_the_fields_of_its_sum)
{
    struct logged_field last = {0};
    arch_find_logged_fields(sample_logger, SIZE_OF_SAMPLE(sample_logger), 0,
                            &(struct logged_field_search){accept_address, accept_address, keep_field, &last});
    assert_int_equal(last.name, 500);
    assert_int_equal(last.terms, 2);
    assert_int_equal(last.offsets[0], 200);
    assert_int_equal(last.offsets[1], 208);
}
