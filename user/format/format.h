// One way of writing records out.
#pragma once

#include "model/record.h"
#include "util/typed_time.h"

struct format {
    void (*write)(struct format *format, FILE *out, const struct record *record);
    // Writes whatever comes last, and frees the format.
    void (*finish)(struct format *format, FILE *out);
};

struct text_style {
    bool colour;
    bool phases;
    bool details; // every table, and no evidence folded
    bool quiet;
    int64_t min_ns;  // a lock with no wait this long gets no line
    bool live;       // says how to end the trace
    bool may_run_on; // after its processes have ended, so their summaries cannot wait for the end
};

typedef struct format *(*format_constructor)(void);

struct format *json_format_new(void);
struct format *text_format_new(struct text_style style);

// For `report --at`, which sends the records of that moment. It reads `recorded` at the finish.
struct format *moment_format_new(struct text_style style, struct typed_time moment,
                                 const struct time_span *recorded);

// For `change` records alone.
struct format *changes_format_new(struct text_style style);

// The pictures that docs/pictures.md describes.
struct format *html_format_new(void);
struct format *trace_format_new(void);
struct format *folded_format_new(void);
