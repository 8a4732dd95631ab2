// The readers of a JVM's memory and of symbols, over what a hostile process could offer. Each must end,
// within bounds.
#include "unit.h"

#include "runtimes/hotspot/java_frames.h"
#include "symbols/demangle.h"

#define BASE 0x10000
#define WORDS 512

// Mostly pointers into itself, so that chains are long and often loop.
static void fill_with_tangle(uint64_t *words, uint64_t *seed)
{
    for (size_t i = 0; i < WORDS; i++)
        words[i] = unit_random(seed) % 8 ? BASE + unit_random(seed) % (WORDS / 2) * 8 : unit_random(seed) % 4;
}

TEST(a_java_stack_over_noise_is_bounded)
{
    size_t frames = 0;
    AUTO_FREE struct capture *capture = allocate_zeroed(sizeof(*capture));
    for (uint64_t round = 0, seed = 4; round < 3000; round++) {
        uint64_t words[WORDS];
        fill_with_tangle(words, &seed);
        struct memory_copy memory = memory_copy_of(BASE, words, sizeof(words));
        struct jvm jvm = {.memory = &memory.memory,
                          .layout = {.interpreter = BASE,
                                     .code_heaps = BASE + 8,
                                     .only_code_heap = LAYOUT_MISSING,
                                     .stub_buffer_limit = 8}};
        jvm.objects = (struct objects){.memory = jvm.memory, .layout = &jvm.layout};
        capture->anchor = (struct frame_anchor){BASE, words[3], words[4]};
        // All zero offsets make every class its own pool; a short name then lets many frames through.
        jvm.layout.symbol_length = 2;
        AUTO_ARENA struct arena arena = {0};
        struct stack stack = {0};
        java_frames_walk(&(struct target){.runtime_state = &jvm}, capture, jvm.memory, NULL, &stack, &arena);
        assert_in_range(stack.frames.count, 0, MAX_FRAMES);
        frames += stack.frames.count;
    }
    assert_true(frames > 0); // or the noise never got past the first check
}

TEST(names_are_demangled_without_parameters)
{
    AUTO_ARENA struct arena arena = {0};
    assert_string_equal(demangle("_ZN13LogFileOutput5writeERK14LogDecorationsPKc.part.0", &arena),
                        "LogFileOutput::write");
    assert_string_equal(demangle("sem_wait@@GLIBC_2.34", &arena), "sem_wait");
}

TEST(a_name_that_expands_without_bound_is_cut)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = "_Z1fI1AI1BS1_E";
    for (int level = 2; level < 36; level++) {
        char previous = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[level];
        name = arena_printf(&arena, "%sS0_IS%c_S%c_E", name, previous, previous);
    }
    const char *plain = demangle(arena_printf(&arena, "%sEvv", name), &arena);
    assert_true(text_starts_with(plain, "f<A<B, B>, A<A<B, B>"));
    assert_int_equal(strlen(plain), 200);
}
