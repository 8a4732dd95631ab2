// A Go program's file: its version, its table of functions, and the search of its code. The same bytes then
// serve as the events of its process.
#include "fuzz.h"

#include <unistd.h>

#include "runtimes/go/stacks.h"
#include "runtimes/go/stops.h"

#define MAX_EVENTS 64

// A probe anywhere else would corrupt the process.
static void check_is_jump(const struct elf_image *file, uint64_t address)
{
    uint8_t opcode = memory_u8(&file->memory, address);
    if (address && opcode != 0x76 && opcode != 0x0f)
        abort();
}

static void explain_nothing(void *context, const struct event_header *event, struct record *record)
{
    (void)context, (void)event, (void)record;
}

static void decode_events(struct target *target, const uint8_t *data, size_t size)
{
    union {
        struct event_header header;
        struct pause_event pause;
        struct go_callers_event callers;
        struct go_marked_event marked;
    } event;
    for (size_t i = 0; i < MAX_EVENTS && (i + 1) * sizeof(event) <= size; i++) {
        memcpy(&event, data + size - (i + 1) * sizeof(event), sizeof(event));
        // These come from the kernel side, and not from the process.
        event.header.type = event.header.type % 2 ? EVENT_RUNTIME : EVENT_PAUSE;
        event.header.kind %= EVENT_GO_MARKED + 1;
        event.header.time_ns = NS_PER_S + i / 2;
        if (event.header.type == EVENT_PAUSE)
            event.pause.operation &= GO_END_IS_EXACT | 0xf;
        go_stops_decode(target, &event.header);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = fuzz_file(data, size);
    struct go_program program = {0};
    struct target target = {.host = "host",
                            .sink = {fuzz_check_record, NULL},
                            .runtime_state = &program,
                            .explain = explain_nothing};
    if (!elf_image_open(&target.library, dup(fd))) {
        AUTO_ARENA struct arena arena = {0};
        program.landmarks = go_landmarks_find(&target.library);
        for (enum go_probe probe = 0; probe < GO_PROBE_COUNT; probe++) {
            check_is_jump(&target.library, program.landmarks.probe_sites[probe]);
            go_function_table_name(&program.landmarks.functions, &target.library.memory,
                                   program.landmarks.probe_sites[probe], &arena);
            go_function_table_frame_bytes(&program.landmarks.functions, &target.library.memory,
                                          program.landmarks.probe_sites[probe]);
        }
    }
    decode_events(&target, data, size);
    go_stacks_forget_names(&program);
    elf_image_close(&target.library);
    return 0;
}
