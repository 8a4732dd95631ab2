package workloads.locks;

import java.io.PrintStream;
import java.util.function.Consumer;

/** Each logging library's stock console appender, bound to the slow console. */
final class Loggers {
    private static final String MESSAGE = "request served";
    // Cold code formats slowly, and a crew would count that time as waiting.
    private static final int WARM_UP_MESSAGES = 1000;

    /** Returns a task that logs one message. */
    static Crew.Task open(String library) {
        SlowConsole console = new SlowConsole();
        Consumer<String> log = openOn(new PrintStream(console), library);
        for (int i = 0; i < WARM_UP_MESSAGES; i++) {
            log.accept(MESSAGE);
        }
        console.slow = true;
        return () -> log.accept(MESSAGE);
    }

    private static Consumer<String> openOn(PrintStream console, String library) {
        PrintStream out = System.out;
        PrintStream err = System.err;
        System.setOut(console);
        System.setErr(console);
        try {
            switch (library) {
            case "jul":
                return jul();
            case "logback":
                return logback(console);
            case "log4j1":
                return log4j1();
            case "log4j2": // Its default configuration lets only errors through.
                return org.apache.logging.log4j.LogManager.getLogger("app")::error;
            case "stdout":
                return System.out::println;
            default:
                throw new IllegalArgumentException(library);
            }
        } finally {
            System.setOut(out);
            System.setErr(err);
        }
    }

    private static Consumer<String> jul() {
        java.util.logging.Logger logger = java.util.logging.Logger.getLogger("app");
        logger.setUseParentHandlers(false);
        logger.addHandler(new java.util.logging.ConsoleHandler());
        return logger::info;
    }

    /** Its appender looks System.out up at each write, so it is given the console itself. */
    private static Consumer<String> logback(PrintStream console) {
        ch.qos.logback.classic.Logger root =
                (ch.qos.logback.classic.Logger) org.slf4j.LoggerFactory.getLogger("ROOT");
        ((ch.qos.logback.core.OutputStreamAppender<?>) root.getAppender("console")).setOutputStream(console);
        return root::info;
    }

    private static Consumer<String> log4j1() {
        org.apache.log4j.BasicConfigurator.configure();
        return org.apache.log4j.Logger.getRootLogger()::info;
    }
}
