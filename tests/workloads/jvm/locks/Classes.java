package workloads.locks;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Waits on objects of classes that come and go, as they do in a server that is redeployed. */
public final class Classes {
    private static final List<Object> kept = new ArrayList<>();

    public static final class OldCache { }

    public static final class NewOrder { }

    /** Waits once on a lock of a class with a loader of its own, and then has that class unloaded. */
    static long deploy(String name, long millis) throws Exception {
        Object lock = newInstance(name);
        long waited = Rivals.once(Collections.singletonList(monitorOf(lock)), millis);
        WeakReference<Class<?>> type = new WeakReference<>(lock.getClass());
        lock = null;
        while (type.get() != null) {
            System.gc();
            Thread.sleep(10);
        }
        System.gc();
        return waited;
    }

    /** Waits once on each of COUNT classes, which stay loaded. */
    static long flood(int count) throws Exception {
        List<Guard> guards = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            kept.add(newInstance("OldCache"));
            guards.add(monitorOf(kept.get(kept.size() - 1)));
        }
        Thread[] threads = new Thread[8];
        for (int i = 0; i < threads.length; i++) {
            List<Guard> part = guards.subList(count * i / threads.length, count * (i + 1) / threads.length);
            threads[i] = Rivals.start("flood", () -> Rivals.once(part, 1));
        }
        for (Thread thread : threads) {
            thread.join();
        }
        return count;
    }

    /** Parks on COUNT classes in quick succession, and then starts what it is given. */
    static long burst(int count, Crew.Task then) throws Exception {
        List<Object> blockers = new ArrayList<>();
        for (int i = 1; i <= count; i++) {
            blockers.add(Array.newInstance(int.class, new int[i]));
        }
        blockers.forEach(blocker -> LockSupport.parkNanos(blocker, 10_000));
        then.run();
        return count;
    }

    /** Threads race to link a class of a logging library's, which its loader is slow to help verify. */
    static long link(long millis, boolean inParallel) throws Exception {
        if (inParallel) {
            Loader.allowParallelLoading();
        }
        ClassLoader loader = new Loader(millis);
        Runnable user = (Runnable) loader.loadClass("ch.qos.logback.sample.Linking").getConstructor().newInstance();
        Thread first = Rivals.start("request-0", user::run), second = Rivals.start("request-1", user::run);
        first.join();
        second.join();
        return 0;
    }

    private static Guard monitorOf(Object lock) {
        return new Guard() {
            @Override
            void hold(Crew.Task work) throws Exception {
                synchronized (lock) {
                    work.run();
                }
            }
        };
    }

    private static Object newInstance(String name) throws ReflectiveOperationException {
        return new Loader(0).loadClass(Classes.class.getName() + "$" + name).getConstructor().newInstance();
    }

    private static final class Loader extends ClassLoader {
        private final long millis;

        Loader(long millis) {
            super(null);
            this.millis = millis;
        }

        static void allowParallelLoading() {
            registerAsParallelCapable();
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            try (InputStream in = Classes.class.getResourceAsStream("/" + name.replace('.', '/') + ".class")) {
                byte[] bytes = new byte[in.available()];
                new DataInputStream(in).readFully(bytes);
                if (name.endsWith("$Slow")) {
                    Thread.sleep(millis);
                }
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException | InterruptedException e) {
                throw new ClassNotFoundException(name, e);
            }
        }
    }
}
