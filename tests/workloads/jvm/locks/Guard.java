package workloads.locks;

import java.lang.reflect.Field;
import java.util.concurrent.Semaphore;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.concurrent.locks.StampedLock;

/** The ways in which Java keeps other threads out. */
abstract class Guard {
    abstract void hold(Crew.Task work) throws Exception;

    /** The object that waiters block on. */
    Object identity() throws ReflectiveOperationException {
        return this;
    }

    static Guard of(String kind) {
        switch (kind) {
        case "monitor":
            return new Monitor();
        case "reentrant":
            return new Explicit(new ReentrantLock());
        case "fair":
            return new Explicit(new ReentrantLock(true));
        case "readwrite":
            return new Explicit(new ReentrantReadWriteLock().writeLock());
        case "stamped":
            return new Explicit(new StampedLock().asWriteLock());
        case "semaphore":
            return new Permit();
        default:
            throw new IllegalArgumentException(kind);
        }
    }

    private static final class Monitor extends Guard {
        @Override
        synchronized void hold(Crew.Task work) throws Exception {
            work.run();
        }
    }

    private static final class Explicit extends Guard {
        private final Lock lock;

        Explicit(Lock lock) {
            this.lock = lock;
        }

        @Override
        void hold(Crew.Task work) throws Exception {
            lock.lock();
            try {
                work.run();
            } finally {
                lock.unlock();
            }
        }

        @Override
        Object identity() throws ReflectiveOperationException {
            Field sync = lock.getClass().getDeclaredField("sync");
            return References.read(lock, sync);
        }
    }

    private static final class Permit extends Guard {
        private final Semaphore permit = new Semaphore(1);

        @Override
        void hold(Crew.Task work) throws Exception {
            permit.acquire();
            try {
                work.run();
            } finally {
                permit.release();
            }
        }
    }
}
