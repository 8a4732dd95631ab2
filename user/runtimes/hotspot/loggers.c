// The logging libraries and the JVM's own log.
#include "runtimes/hotspot/loggers.h"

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
    {"org.apache.logging.log4j.core.appender.AsyncAppender",
     {"Log4j 2", "raise the Async appender's bufferSize, or set blocking to false"}},
    {"org.apache.logging.log4j.", {"Log4j 2", "use asynchronous loggers, or an Async appender"}},
    {"org.apache.log4j.AsyncAppender",
     {"Log4j 1", "raise the AsyncAppender's bufferSize, or set blocking to false"}},
    {"org.apache.log4j.", {"Log4j 1", "wrap the appender in an AsyncAppender"}},
    {"java.io.PrintStream.", {STREAM, "print less, or through a logger with an asynchronous appender"}},
};

#define JVM_LOG "the JVM's own log"

static const struct logger synchronous_log = {JVM_LOG, "add -Xlog:async, log less, or log to a faster disk"},
                           log_file = {JVM_LOG, "log less, or to a faster disk"},
                           log_queue = {JVM_LOG, "log less"},
                           console = {JVM_LOG, "log less, or to a file on a fast disk"};

static const struct {
    const char *prefix;
    const struct logger *logger;
} log_functions[] = {
    {"LogFileOutput::", &synchronous_log}, {"LogFileStreamOutput::", &synchronous_log},
    {"LogTagSet::", &synchronous_log},     {"AsyncLogWriter::enqueue", &log_queue},
    {"defaultStream::", &console},         {"fileStream::", &log_file},
    {"gcLogFileStream::", &log_file},
};

static const struct logger *logger_of_function(const struct jvm *jvm, const char *function)
{
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        if (text_starts_with(function, libraries[i].frame_prefix))
            return &libraries[i].logger;
    for (size_t i = 0; i < COUNT_OF(log_functions); i++) {
        const struct logger *logger = log_functions[i].logger;
        if (text_starts_with(function, log_functions[i].prefix))
            return logger == &synchronous_log && !jvm->could_log_asynchronously ? &log_file : logger;
    }
    return NULL;
}

void loggers_mark(struct target *target, struct frame *frame)
{
    frame->logger = logger_of_function(target->runtime_state, frame->name);
    frame->passes_text_on = text_starts_with(frame->name, "java.io.") ||
                            text_starts_with(frame->name, "sun.nio.cs.StreamEncoder.") ||
                            text_starts_with(frame->name, "com.lmax.disruptor.");
}
