package workloads.locks;

import ch.qos.logback.classic.AsyncAppender;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.OutputStreamAppender;
import ch.qos.logback.core.encoder.EchoEncoder;
import java.io.PrintStream;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;

/** Loggers that queue their messages for a thread of their own. Each method returns a task that logs one. */
final class AsyncLoggers {
    private static final String MESSAGE = "request served";

    static Crew.Task open(String library, PrintStream file) {
        switch (library) {
        case "logback":
            return logback(file);
        case "log4j1":
            return log4j1(file);
        case "log4j2":
            return log4j2(file);
        case "home-made":
            return homeMade(file);
        default:
            throw new IllegalArgumentException(library);
        }
    }

    private static Crew.Task logback(PrintStream file) {
        LoggerContext context = new LoggerContext();
        OutputStreamAppender<ILoggingEvent> destination = new OutputStreamAppender<>();
        destination.setContext(context);
        destination.setEncoder(new EchoEncoder<>());
        destination.setOutputStream(file);
        destination.start();
        AsyncAppender queue = new AsyncAppender();
        queue.setContext(context);
        queue.addAppender(destination);
        queue.start();
        Logger logger = context.getLogger("app");
        logger.addAppender(queue);
        return () -> logger.warn(MESSAGE);
    }

    private static Crew.Task log4j1(PrintStream file) {
        org.apache.log4j.AsyncAppender queue = new org.apache.log4j.AsyncAppender();
        queue.addAppender(new org.apache.log4j.WriterAppender(new org.apache.log4j.SimpleLayout(), file));
        org.apache.log4j.Logger logger = org.apache.log4j.Logger.getLogger("app");
        logger.addAppender(queue);
        return () -> logger.warn(MESSAGE);
    }

    /** Its default configuration prints errors to what System.out is as it starts. */
    private static Crew.Task log4j2(PrintStream file) {
        System.setProperty("log4j2.contextSelector", "org.apache.logging.log4j.core.async.AsyncLoggerContextSelector");
        System.setProperty("log4j2.asyncLoggerRingBufferSize", "128");
        PrintStream out = System.out;
        System.setOut(file);
        org.apache.logging.log4j.Logger logger = org.apache.logging.log4j.LogManager.getLogger("app");
        System.setOut(out);
        return () -> logger.error(MESSAGE);
    }

    private static Crew.Task homeMade(PrintStream file) {
        BlockingQueue<String> queue = new ArrayBlockingQueue<>(64);
        Jams.start("printer", () -> {
            while (true) {
                file.println(queue.take());
            }
        });
        return () -> queue.put(MESSAGE);
    }
}
