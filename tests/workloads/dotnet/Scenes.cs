// The puppet's scenes. A LOCK is monitor, lock (.NET 9 on), rwlock or semaphore.
//
//   stacks            threads wait for one lock, each from another kind of code, and print their own stacks
//   contend LOCK MS   four threads take turns, amid collections; answers with the ns that they waited
//   contentions       answers with Monitor.LockContentionCount
//   deadlock LOCK     two threads take two locks in opposite orders
//   abandon           a thread ends while it holds a monitor that another wants
//   initialize        two threads need a class whose static constructor never returns
//   idle              threads wait in ways that keep nobody from work, some for good and some by turns
//   exhaust           three threads take turns with permits, of which there are none
//   console           six threads write to standard error
//   serialize         makes large objects until one waits; answers with the ns that it took
//   spin, fill        a thread is slow to stop, in managed or in native code
//   starve COUNT      queues tasks that block on others; answers with ThreadPool.PendingWorkItemCount
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using System.Threading.Tasks;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Shop;

sealed class Ledger { }

struct Line { public long Price; }

sealed class Cache<T>
{
    [MethodImpl(NoInlining)]
    public void Refresh<U>(object gate) { Scenes.PrintStack(); lock (gate) { } }
}

static class Rates
{
    // A call in last place would leave no frame of it, once optimized.
    static Rates() { Scenes.Sleep(); throw new InvalidOperationException(); }

    [MethodImpl(NoInlining)] public static void Use() { }
}

sealed class JobQueue
{
    readonly SemaphoreSlim items = new(0);

    [MethodImpl(NoInlining)] public int Dequeue() { items.Wait(); return items.CurrentCount; }
}

sealed record Gate(Action Enter, Action Exit);

static class Scenes
{
    static readonly SemaphoreSlim printed = new(0);
    static int count;
    static volatile object sink;

    public static long Play(string name, string[] words)
    {
        switch (name)
        {
            case "stacks": return Stacks();
            case "contend": return Contend(NewGate(words[0]), int.Parse(words[1]));
            case "contentions": return Monitor.LockContentionCount;
            case "deadlock": Deadlock(NewGate(words[0]), NewGate(words[0])); break;
            case "abandon": Abandon(); break;
            case "initialize": Spawn("first-user", Rates.Use); Spawn("second-user", Rates.Use); break;
            case "idle": Idle(); break;
            case "exhaust": Exhaust(new SemaphoreSlim(0)); break;
            case "console": for (int i = 0; i < 6; i++) Spawn($"request-{i}", Print); break;
            case "serialize": return Serialize();
            case "spin": Straggle(Spin); break;
            case "fill": Straggle(Fill); break;
            case "starve": return Starve(int.Parse(words[0]));
            default: throw new ArgumentException($"no such scene: {name}");
        }
        return 0;
    }

    static Thread Spawn(string name, Action body)
    {
        var thread = new Thread(() => body()) { Name = name, IsBackground = true };
        thread.Start();
        return thread;
    }

    [MethodImpl(NoInlining)] public static void Sleep() => Thread.Sleep(Timeout.Infinite);

    [DllImport("libc")] static extern long syscall(long number);

    [MethodImpl(NoInlining)]
    public static void PrintStack()
    {
        const int gettid = 186;
        var methods = new StackTrace(1).GetFrames().Select(frame => frame.GetMethod());
        Console.WriteLine($"stack {syscall(gettid)} " + string.Join(" ", methods.Select(
            method => $"{method.DeclaringType.FullName}.{method.Name}")));
        printed.Release();
    }

    [MethodImpl(NoInlining)] static void Hold(object gate) { lock (gate) { PrintStack(); Sleep(); } }
    [MethodImpl(NoInlining)] static void Post(object gate) { PrintStack(); lock (gate) { } }
    [MethodImpl(NoInlining | AggressiveOptimization)] static void Frameless(object gate) { Post(gate); count++; }

    [MethodImpl(NoInlining)]
    static void InCatch(object gate) { try { throw new Exception(); } catch { Post(gate); } }

    [MethodImpl(NoInlining)]
    static void ReplacedLoop(object gate) { for (int i = 0; i < 900000; i++) if (i == 800000) Post(gate); }

    [MethodImpl(NoInlining)]
    static void OnStack(object gate, int size) { Span<byte> bytes = stackalloc byte[size]; Post(gate); count += bytes[1]; }

    static async Task Later(object gate) { await Task.Yield(); Post(gate); }

    delegate int Comparer(IntPtr left, IntPtr right);
    [DllImport("libc")] static extern void qsort(int[] items, nint count, nint size, Comparer comparer);

    [MethodImpl(NoInlining)]
    static void ThroughNative(object gate) { qsort(new int[2], 2, 4, (_, _) => { Post(gate); return 0; }); count++; }

    static long Stacks()
    {
        var ledger = new Ledger();
        Action[] bodies =
        {
            () => { Hold(ledger); count++; },
            () => { Frameless(ledger); count++; },
            () => { new Cache<string>().Refresh<int>(ledger); count++; },
            () => { new List<string> { "" }.ForEach(_ => Post(ledger)); count++; },
            () => { new List<Line> { new() { Price = 1 } }.ForEach(_ => Post(ledger)); count++; },
            () => { InCatch(ledger); count++; },
            () => { ReplacedLoop(ledger); count++; },
            () => { OnStack(ledger, 5000); count++; },
            () => { ThroughNative(ledger); count++; },
            () => Later(ledger).Wait(),
        };
        for (int i = 0; i < bodies.Length; i++)
        {
            Spawn($"a-name-longer-than-the-kernel's-{i}", bodies[i]);
            printed.Wait();
        }
        return bodies.Length;
    }

    static Gate NewGate(string sort)
    {
        var (ledger, rwlock, semaphore) = (new Ledger(), new ReaderWriterLockSlim(), new SemaphoreSlim(1, 1));
        if (sort == "monitor")
            return new(() => Monitor.Enter(ledger), () => Monitor.Exit(ledger));
        if (sort == "rwlock")
            return new(rwlock.EnterWriteLock, rwlock.ExitWriteLock);
        if (sort == "semaphore")
            return new(semaphore.Wait, () => semaphore.Release());
        Type type = Type.GetType("System.Threading.Lock"); // This is compiled for .NET 6, which has none.
        object gate = Activator.CreateInstance(type);
        return new(type.GetMethod("Enter").CreateDelegate<Action>(gate), type.GetMethod("Exit").CreateDelegate<Action>(gate));
    }

    [MethodImpl(NoInlining)] static void Settle() => Thread.Sleep(5);

    static long Contend(Gate gate, int ms)
    {
        long waited = 0, end = Environment.TickCount64 + ms;
        Thread[] threads = Enumerable.Range(0, 4).Select(i => Spawn($"clerk-{i}", () =>
        {
            for (int turn = 1; Environment.TickCount64 < end; turn++)
            {
                long began = Stopwatch.GetTimestamp();
                gate.Enter();
                Interlocked.Add(ref waited, Stopwatch.GetTimestamp() - began);
                Settle();
                gate.Exit();
                for (int made = 0; made < 100; made++)
                    sink = new byte[2000];
                Thread.Sleep(1);
            }
        })).ToArray();
        Array.ForEach(threads, thread => thread.Join());
        return (long)(waited * 1e9 / Stopwatch.Frequency);
    }

    [MethodImpl(NoInlining)]
    static void Transfer(Gate from, Gate to, CountdownEvent both) { from.Enter(); both.Signal(); both.Wait(); to.Enter(); count++; }

    static void Deadlock(Gate first, Gate second)
    {
        var both = new CountdownEvent(2);
        Spawn("pay", () => Transfer(first, second, both));
        Spawn("refund", () => Transfer(second, first, both));
    }

    static void Abandon()
    {
        var ledger = new Ledger();
        var taken = new ManualResetEventSlim();
        Thread heir = Spawn("heir", () => { taken.Wait(); lock (ledger) { } });
        Spawn("careless", () =>
        {
            Monitor.Enter(ledger);
            taken.Set();
            for (long before = Monitor.LockContentionCount; Monitor.LockContentionCount == before && count++ < 200;)
                Thread.Sleep(1);
        }).Join();
    }

    static void Idle()
    {
        var (queue, signal, ledger) = (new BlockingCollection<int>(), new AutoResetEvent(false), new Ledger());
        var (hasWork, jobs) = (new SemaphoreSlim(0), new JobQueue());
        for (int i = 0; i < 3; i++)
        {
            Spawn("told-of-work", () => { for (;;) { hasWork.Wait(); count++; } });
            Spawn("dequeuer", () => { for (;;) jobs.Dequeue(); });
            Spawn("taker", () => { for (;;) queue.Take(); });
            Spawn("for-good", () => new BlockingCollection<int>().Take());
            Spawn("pulsed", () => { lock (ledger) Monitor.Wait(ledger); });
            Spawn("signalled", () => { for (;;) signal.WaitOne(); });
            Spawn("task-waiter", () => new TaskCompletionSource().Task.Wait());
        }
        // The consumer keeps a pool thread for good. Without one more, the timer's work would really starve.
        ThreadPool.GetMinThreads(out int workers, out int others);
        ThreadPool.SetMinThreads(workers + 1, others);
        Task.Run(() => { foreach (int item in queue.GetConsumingEnumerable()) count += item; });
        sink = new Timer(_ => { queue.Add(1); signal.Set(); }, null, 0, 50);
    }

    static void Exhaust(SemaphoreSlim permits)
    {
        for (int i = 0; i < 3; i++)
            Spawn("wanting", () => { for (;;) { permits.Wait(); count++; permits.Release(); } });
    }

    [MethodImpl(NoInlining)] static void Print() { for (;;) Console.Error.WriteLine(new string('x', 200)); }

    static long Serialize()
    {
        for (long began = Stopwatch.GetTimestamp(); ; began = Stopwatch.GetTimestamp())
        {
            long ended = GC.GetGCMemoryInfo(GCKind.Background).Index;
            sink = new byte[4 << 20];
            long ns = (long)((Stopwatch.GetTimestamp() - began) * 1e9 / Stopwatch.Frequency);
            if (ns > 100_000_000 && GC.GetGCMemoryInfo(GCKind.Background).Index != ended)
                return ns;
        }
    }

    static void Straggle(Action body)
    {
        var started = new ManualResetEventSlim();
        Spawn("market-feed", () => { for (;;) { body(); started.Set(); } });
        started.Wait();
    }

    static int[] next;

    [MethodImpl(NoInlining | AggressiveOptimization)] static int Poll() => 0;
    [MethodImpl(AggressiveInlining)] static int Hop(int[] n, int h) => n[n[n[n[n[n[n[n[n[n[n[n[h]]]]]]]]]]]];

    // With a call in it, the loop can be stopped only there, and it spends its time missing the cache.
    [MethodImpl(NoInlining | AggressiveOptimization)]
    static void Spin()
    {
        int[] n = next ??= Enumerable.Range(0, 1 << 24).Select(i => (i * 1664525 + 1013904223) & ((1 << 24) - 1)).ToArray();
        int h = 3, left = 10000;
        do
        {
            Poll();
            h = Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, Hop(n, h))))))))))));
        } while (--left > 0);
        count = h;
    }

    // It goes byte by byte, so it takes long however fast the memory is.
    [DllImport("libc"), SuppressGCTransition] static extern IntPtr memfrob(IntPtr block, nint size);
    static IntPtr block;

    [MethodImpl(NoInlining)]
    static void Fill() => memfrob(block == IntPtr.Zero ? block = Marshal.AllocHGlobal(400 << 20) : block, 400 << 20);

    [MethodImpl(NoInlining)] static int Fetch(Task<int> answer) => answer.Result + 1;

    static long Starve(int tasks)
    {
        const int workers = 4;
        ThreadPool.SetMinThreads(workers, workers);
        ThreadPool.SetMaxThreads(Math.Max(workers, Environment.ProcessorCount), 100);
        ThreadPool.GetMaxThreads(out int most, out _);
        var (never, started) = (new TaskCompletionSource<int>(), new CountdownEvent(most));
        for (int i = 0; i < most + tasks; i++)
            Task.Run(() => { started.Signal(); return Fetch(never.Task); });
        started.Wait();
        return ThreadPool.PendingWorkItemCount;
    }
}
