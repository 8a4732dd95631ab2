// Which locks belong to a logger. A runtime marks the frames of its own log.
#include "locks/logging.h"

#define STREAM "System.out, System.err or another PrintStream"

// The first that matches counts.
static const struct {
    const char *frame_prefix;
    struct logger logger;
} libraries[] = {
    {"java.util.logging.",
     {"java.util.logging", "log less, or publish through a handler that writes from its own thread"}},
    {"ch.qos.logback.core.AsyncAppenderBase",
     {"Logback", "raise the AsyncAppender's queueSize, or set neverBlock"}},
    {"ch.qos.logback.", {"Logback", "wrap the appender in an AsyncAppender"}},
    {"org.apache.logging.log4j.core.async.",
     {"Log4j 2", "enlarge the ring buffer, or set log4j2.asyncQueueFullPolicy=Discard"}},
    {"org.apache.logging.log4j.", {"Log4j 2", "use asynchronous loggers, or an Async appender"}},
    {"org.apache.log4j.AsyncAppender",
     {"Log4j 1", "raise the AsyncAppender's bufferSize, or set blocking to false"}},
    {"org.apache.log4j.", {"Log4j 1", "wrap the appender in an AsyncAppender"}},
    {"java.io.PrintStream.", {STREAM, "print less, or through a logger with an asynchronous appender"}},
};

static const struct logger *match(const struct frame *frame)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_starts_with(frame->name, libraries[i].frame_prefix))
            return &libraries[i].logger;
    return frame->own_log;
}

// A stream's lock is a logger's when the logger is what writes to it.
const struct logger *logger_of(const struct frame *frames, size_t count)
{
    const struct logger *found = NULL;
    for (const struct frame *frame = frames; frame < frames + count; frame++) {
        const struct logger *logger = match(frame);
        found = logger ? logger : found;
        if (!text_starts_with(frame->name, "java.io.") &&
            !text_starts_with(frame->name, "sun.nio.cs.StreamEncoder."))
            break;
    }
    return found;
}

const struct logger *logger_in(const struct stack *stack)
{
    list_for_each (frame, &stack->frames)
        if (match(frame))
            return logger_of(frame, stack->frames.items + stack->frames.count - frame);
    return NULL;
}
