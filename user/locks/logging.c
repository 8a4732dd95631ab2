// Which locks belong to a logger. This is the only place that knows.
#include "locks/logging.h"

#define JVM_LOG "the JVM's own log"
#define JVM_CURE "add -Xlog:async (JDK 17 and later), log less, or log to a faster disk"
#define STREAM "System.out, System.err or another PrintStream"

// The first that matches counts.
static const struct logger loggers[] = {
    {"LogFileOutput::", JVM_LOG, JVM_CURE},
    {"LogFileStreamOutput::", JVM_LOG, JVM_CURE},
    {"LogTagSet::", JVM_LOG, JVM_CURE},
    {"AsyncLogWriter::enqueue", JVM_LOG, "log less"},
    {"defaultStream::", JVM_LOG, "log less, or to a file on a fast disk"},
    {"fileStream::", JVM_LOG, "log less, or to a faster disk"},
    {"gcLogFileStream::", JVM_LOG, "log less, or to a faster disk"},
    {"java.util.logging.", "java.util.logging",
     "log less, or publish through a handler that writes from its own thread"},
    {"ch.qos.logback.core.AsyncAppenderBase", "Logback",
     "raise the AsyncAppender's queueSize, or set neverBlock"},
    {"ch.qos.logback.", "Logback", "wrap the appender in an AsyncAppender"},
    {"org.apache.logging.log4j.core.async.", "Log4j 2",
     "enlarge the ring buffer, or set log4j2.asyncQueueFullPolicy=Discard"},
    {"org.apache.logging.log4j.", "Log4j 2", "use asynchronous loggers, or an Async appender"},
    {"org.apache.log4j.AsyncAppender", "Log4j 1",
     "raise the AsyncAppender's bufferSize, or set blocking to false"},
    {"org.apache.log4j.", "Log4j 1", "wrap the appender in an AsyncAppender"},
    {"java.io.PrintStream.", STREAM, "print less, or through a logger with an asynchronous appender"},
};

static const struct logger *match(const struct frame *frame)
{
    for (size_t i = 0; i < COUNT_OF(loggers); i++)
        if (text_starts_with(frame->name, loggers[i].frame_prefix))
            return &loggers[i];
    return NULL;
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
