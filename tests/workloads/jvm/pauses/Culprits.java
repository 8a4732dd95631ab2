package workloads.pauses;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.instrument.Instrumentation;
import java.lang.management.ManagementFactory;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ExecutorService;

/**
 * Named threads that each cause one kind of pause, again and again, until the JVM ends.
 *
 * <pre>
 * collect, dump, check   System.gc(), thread dumps, deadlock checks
 * collect-once           System.gc() from a thread that then ends
 * buffers                direct buffers, for which the JDK itself calls System.gc()
 * retransform            needs this jar as an agent
 * large, small           arrays of 3 MiB, and of 1,000 bytes
 * generate               classes, each in a new loader
 * displace N             N threads in turn have their names moved, make strings in their place, and dump threads
 * hand-over              objects that one thread locks after another
 * critical LIBRARY MS    holds a JNI critical region once, while three other threads allocate
 * arenas MS              closes shared arenas for that long, and answers with the nanoseconds that took
 * queue                  see Queuers
 * </pre>
 */
public final class Culprits {
    interface Job {
        void run() throws Exception;
    }

    static final class Message {
        synchronized void touch() {}
    }

    private static Instrumentation agent;
    static volatile Object sink;

    public static void premain(String options, Instrumentation instrumentation) { agent = instrumentation; }

    static Thread once(String name, Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (Exception e) {
                throw new IllegalStateException(e);
            }
        }, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void every(int ms, String name, Job job) {
        once(name, () -> {
            for (;;) {
                job.run();
                if (ms > 0) Thread.sleep(ms);
            }
        });
    }

    static void tidyUp() { System.gc(); }

    static void openBuffer() { sink = ByteBuffer.allocateDirect(1 << 20); }

    static void sampleThreads() { ManagementFactory.getThreadMXBean().dumpAllThreads(false, false); }

    static void checkHealth() { ManagementFactory.getThreadMXBean().findDeadlockedThreads(); }

    static void installProbes() throws Exception { agent.retransformClasses(Message.class); }

    static void renderPage() { sink = new byte[3 << 20]; }

    static void takeOrders() {
        for (int i = 0; i < 1000; i++) sink = new byte[1000];
    }

    static void compileRule() {
        Class<?>[] interfaces = {List.class, ExecutorService.class};
        sink = Proxy.newProxyInstance(new ClassLoader() {}, interfaces, (proxy, method, arguments) -> null);
    }

    static void displaceNames(int threads) throws Exception {
        for (int i = 0; i < threads; i++) {
            once("displaced-" + i, () -> {
                System.gc();
                // One of these lies wherever a string can.
                byte[] text = "not a name".getBytes();
                for (int made = 0; made < 200_000; made++) sink = new String(text, 0, 1 + made % text.length);
                checkHealth();
                Thread.sleep(100);
            }).join();
        }
    }

    static void consume(BlockingQueue<Message> queue) throws Exception { queue.take().touch(); }

    static void handOver() {
        BlockingQueue<Message> queue = new ArrayBlockingQueue<>(16);
        every(0, "consumer", () -> consume(queue));
        every(5, "producer", () -> {
            Message message = new Message();
            message.touch();
            queue.put(message);
        });
    }

    /** Sets the first byte once it is in the critical region. */
    static native void compress(byte[] data, int ms);

    static void archive(byte[] data, int ms) { compress(data, ms); }

    static void holdCritical(String library, int ms) throws Exception {
        System.load(library);
        byte[] data = new byte[1000];
        Thread holder = once("compressor", () -> archive(data, ms));
        while (data[0] == 0) Thread.sleep(1);
        for (int i = 0; i < 3; i++) every(3, "query", Culprits::takeOrders);
        holder.join();
    }

    private static long obey(String[] words) throws Exception {
        switch (words[0]) {
            case "collect": every(150, "pdf-export-scheduler", Culprits::tidyUp); break;
            case "collect-once": once("one-off", Culprits::tidyUp).join(); break;
            case "buffers": every(10, "uploader", Culprits::openBuffer); break;
            case "dump": every(100, "sampler", Culprits::sampleThreads); break;
            case "check": every(50, "watchdog", Culprits::checkHealth); break;
            case "retransform": every(100, "apm-agent", Culprits::installProbes); break;
            case "large": every(1, "renderer", Culprits::renderPage); break;
            case "small": every(5, "orders", Culprits::takeOrders); break;
            case "generate": every(0, "rule-compiler", Culprits::compileRule); break;
            case "displace": displaceNames(Integer.parseInt(words[1])); break;
            case "hand-over": handOver(); break;
            case "critical": holdCritical(words[1], Integer.parseInt(words[2])); break;
            case "arenas": return Arenas.closeFor(Integer.parseInt(words[1]));
            case "queue": Queuers.start(); break;
            default: throw new IllegalArgumentException(words[0]);
        }
        return 0;
    }

    public static void main(String[] arguments) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        System.out.println("ready");
        for (String line; (line = input.readLine()) != null;) System.out.println("done " + obey(line.split(" ")));
    }
}
