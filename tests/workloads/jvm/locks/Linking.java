package ch.qos.logback.sample;

/** Stands for a logger's code that is the first to use a class. Verifying that class loads another. */
public final class Linking implements Runnable {
    @Override
    public void run() {
        Event.failure();
    }

    static final class Event {
        static Exception failure() {
            return new Slow();
        }
    }

    static final class Slow extends Exception {
        private static final long serialVersionUID = 1;
    }
}
