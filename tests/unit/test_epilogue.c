// Unwinding code that has no tables.
#include "unit.h"

#include <unistd.h>

#include "process/process.h"
#include "symbols/epilogue.h"

// The shortest way out of the first is through a call that never returns, and into the next function.
__asm__(".text\n"
        "push %rbp; push %rbx; sub $24,%rsp; call *%rax\n"
        "in_checked: test %eax,%eax; jne 1f; nop; nop; nop; add $24,%rsp; pop %rbx; pop %rbp; ret\n"
        "1: call *%rax\n"
        "in_leaf: ret\n"
        "in_prologue: push %rbp; call *%rax; pop %rbp; ret\n"
        "in_variable_frame: leave; ret\n"
        "in_endless_loop: jmp in_endless_loop\n");

extern const char in_checked[], in_leaf[], in_prologue[], in_variable_frame[], in_endless_loop[];

static bool find(const char *pc, bool is_at_call, struct unwind_rule *rule)
{
    struct process self;
    assert_true(process_open(&self, getpid()) && process_open_memory(&self));
    bool found = epilogue_find_rule(&self.memory, (uintptr_t)pc, is_at_call, rule);
    process_close(&self);
    return found;
}

TEST(a_frame_is_what_its_own_return_takes_off_the_stack)
{
    struct unwind_rule rule;
    assert_true(find(in_checked, true, &rule));
    assert_int_equal(rule.offset, 48);
    assert_int_equal(rule.return_address.offset, -8);
    assert_int_equal(rule.fp.place, REGISTER_ON_STACK);
    assert_int_equal(rule.fp.offset, -16);
}

TEST(what_a_function_has_yet_to_save_is_still_in_its_register)
{
    for (const char *const *pc = (const char *[]){in_leaf, in_prologue, NULL}; *pc; pc++) {
        struct unwind_rule rule;
        assert_true(find(*pc, false, &rule));
        assert_int_equal(rule.offset, 8);
        assert_int_equal(rule.fp.place, REGISTER_UNCHANGED);
    }
}

TEST(code_with_no_return_to_follow_has_no_rule)
{
    struct unwind_rule rule;
    assert_false(find(in_variable_frame, true, &rule));
    assert_false(find(in_endless_loop, true, &rule));
    assert_false(find(in_leaf, true, &rule));
}
