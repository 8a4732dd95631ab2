// The latest word on each finding, in bounded memory. A zeroed log is empty.
#pragma once

#include "model/record.h"

// Past this many, the least bad give way.
#define FINDING_LOG_MAX 32

struct finding_log {
    struct logged_finding {
        int64_t began_us;
        struct finding finding;
        struct arena arena;
    } * items; // worst first
    size_t count;
};

void finding_log_add(struct finding_log *log, int64_t began_us, const struct finding *finding);
bool finding_log_has(const struct finding_log *log, const char *finding_id);

// Those that had not ended by `since_us`, worst first. They borrow from the log.
finding_list finding_log_list(const struct finding_log *log, int64_t since_us, struct arena *arena);

void finding_log_clear(struct finding_log *log);

// Less than 0 if `a` is worse. Either may be NULL, for nothing wrong.
int finding_compare(const struct finding *a, const struct finding *b);

// When a finding in a summary began.
int64_t finding_began_us(const struct finding *listed, const struct record *summary);

static inline bool finding_has_ended(const struct finding *finding)
{
    return text_equals(finding->state, FINDING_ENDED);
}
