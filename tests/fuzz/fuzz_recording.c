// A recording, through every format of `report`.
#include "fuzz.h"

#include "format/format.h"
#include "format/recording.h"
#include "model/fleet.h"
#include "model/replay.h"

// The first stands for text.
static const format_constructor formats[] = {NULL, json_format_new, html_format_new, trace_format_new,
                                             folded_format_new};

struct stages {
    struct fleet *fleet;
    struct format *format;
    FILE *out;
};

static void print(void *context, const struct record *record)
{
    const struct stages *stages = context;
    fuzz_check_record(NULL, record);
    stages->format->write(stages->format, stages->out, record);
}

static void add_up_and_print(void *context, const struct record *record)
{
    fleet_add(((struct stages *)context)->fleet, record);
    print(context, record);
}

static void add_to_replay(void *replay, const struct record *record)
{
    replay_add(replay, record);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = fuzz_file(data, size);
    AUTO_FCLOSE FILE *out = fopen("/dev/null", "we");
    AUTO_ARENA struct arena arena = {0};
    format_constructor create = formats[size % COUNT_OF(formats)];
    struct stages stages = {fleet_new(), create ? create() : text_format_new((struct text_style){0}), out};
    struct replay *replay = replay_new((struct window){.since_us = (int64_t)size % 2, .until_us = INT64_MAX},
                                       (struct record_sink){add_up_and_print, &stages});
    recording_read(arena_printf(&arena, "/proc/self/fd/%d", fd),
                   &(struct record_sink){add_to_replay, replay});
    replay_finish(replay);
    fleet_finish(stages.fleet, &(struct record_sink){print, &stages});
    stages.format->finish(stages.format, out);
    return 0;
}
