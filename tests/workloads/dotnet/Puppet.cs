// Prints "ready", then obeys one command a line and answers each with "done" and a number.
//
//   listen           starts to record the runtime's own GC events
//   events           collects once more, and prints the events up to there; answers with that GC's index
//   gc GENERATION    a blocking collection; answers with its index
//   suspend          stops every thread, for something that is no GC
//   churn MB         allocates garbage
//   large MB         the same, in objects of a megabyte
//   retain THOUSANDS keeps so many objects alive, in a chain that is slow to mark
//   leak             keeps a little of all that it allocates, and never answers
//   background       asks for a background GC; answers 1 once it is under way, or 0 if it ran blocking
//   settle           waits until that GC is over
//   hang             collects while another thread will not stop, and never answers
//   rivals COUNT     four threads each suspend the others so many times
//   time COUNT GAP   collects generation 0, GAP ms apart; answers with the median time in ns
//   info             prints the runtime's figures for its latest collection; answers with the bytes allocated
//   scene NAME ...   see Scenes.cs
using System;
using System.Diagnostics;
using System.Runtime;
using System.Runtime.InteropServices;
using System.Threading;

static class Puppet
{
    sealed class Link
    {
        public Link Next;
    }

    static Recorder recorder;
    static Link chain;
    static volatile byte[] garbage;
    static long lastBackgroundIndex;

    static void Main()
    {
        Console.WriteLine("ready");
        while (Console.ReadLine() is string line)
        {
            string[] words = line.Split(' ');
            long result = words[0] == "scene"
                ? Shop.Scenes.Play(words[1], words[2..])
                : Obey(words[0], Array.ConvertAll(words[1..], int.Parse));
            Console.WriteLine($"done {result}");
        }
    }

    static long Obey(string command, int[] numbers) => command switch
    {
        "listen" => Listen(),
        "events" => PrintEvents(),
        "gc" => Collect(numbers[0]),
        "suspend" => GC.GetTotalAllocatedBytes(precise: true),
        "churn" => Churn(numbers[0]),
        "large" => ChurnLarge(numbers[0]),
        "retain" => Retain(numbers[0] * 1000),
        "leak" => Leak(),
        "background" => BeginBackground(),
        "settle" => Settle(),
        "hang" => Hang(),
        "rivals" => Rivals(numbers[0]),
        "info" => PrintInfo(),
        "time" => Time(numbers[0], numbers[1]),
        _ => throw new ArgumentException($"no such command: {command}"),
    };

    static long LastIndex(GCKind kind) => GC.GetGCMemoryInfo(kind).Index;

    static long PrintInfo()
    {
        GCMemoryInfo info = GC.GetGCMemoryInfo();
        long before = 0;
        foreach (GCGenerationInfo generation in info.GenerationInfo)
            before += generation.SizeBeforeBytes;
        Console.WriteLine($"info gc_id={info.Index} heap_before_bytes={before} heap_after_bytes={info.HeapSizeBytes} " +
            $"fragmented_bytes={info.FragmentedBytes} promoted_bytes={info.PromotedBytes} " +
            $"limit={info.TotalAvailableMemoryBytes}");
        return GC.GetTotalAllocatedBytes();
    }

    static long Listen()
    {
        recorder = new Recorder();
        return 0;
    }

    static long PrintEvents()
    {
        long index = Collect(2); // The runtime may turn a younger one into a background GC.
        Console.Write(recorder.LinesThrough(index));
        return index;
    }

    static long Collect(int generation)
    {
        GC.Collect(generation, GCCollectionMode.Forced, blocking: true);
        return GC.CollectionCount(0);
    }

    static long ChurnLarge(int megabytes)
    {
        for (int i = 0; i < megabytes; i++)
        {
            garbage = new byte[1 << 20];
        }
        return megabytes;
    }

    static long Churn(int megabytes)
    {
        for (int i = 0; i < megabytes * 1024; i++)
            garbage = new byte[1000];
        return megabytes;
    }

    static long Leak()
    {
        for (;;)
        {
            chain = new Link { Next = chain };
            garbage = new byte[100];
        }
    }

    // The order is random, so that the collector misses the cache at each link and cannot share the work.
    static long Retain(int count)
    {
        GCLatencyMode usual = GCSettings.LatencyMode;
        GCSettings.LatencyMode = GCLatencyMode.Batch; // No background GC may outlive this command.
        var links = new Link[count];
        for (int i = 0; i < count; i++)
            links[i] = new Link();
        // Promoted while they are in order and unlinked, which is quick.
        Collect(1);
        Collect(1);

        var random = new Random(count);
        for (int left = count; left > 0; left--)
        {
            int pick = random.Next(left);
            links[pick].Next = chain;
            chain = links[pick];
            links[pick] = links[left - 1];
        }
        Array.Clear(links);
        GCSettings.LatencyMode = usual;
        return count;
    }

    static long BeginBackground()
    {
        long lastBlockingIndex = LastIndex(GCKind.FullBlocking);
        lastBackgroundIndex = LastIndex(GCKind.Background);
        GC.Collect(2, GCCollectionMode.Forced, blocking: false);
        if (LastIndex(GCKind.FullBlocking) == lastBlockingIndex)
            return 1;
        lastBackgroundIndex = -1;
        return 0;
    }

    static long Settle()
    {
        while (LastIndex(GCKind.Background) == lastBackgroundIndex)
            Thread.Sleep(2);
        return 0;
    }

    // Without the transition, the runtime takes the thread to be in managed code, and waits for it.
    [DllImport("libc", EntryPoint = "pthread_spin_lock"), SuppressGCTransition]
    static extern int SpinLock(IntPtr word);

    static long Hang()
    {
        IntPtr word = Marshal.AllocHGlobal(sizeof(int));
        Marshal.WriteInt32(word, 1); // Free, in glibc's terms.
        new Thread(() =>
        {
            while (true)
                SpinLock(word);
        }) { IsBackground = true }.Start();
        while (Marshal.ReadInt32(word) >= 0)
            Thread.Yield();
        return Collect(0);
    }

    static long Rivals(int count)
    {
        var threads = new Thread[4];
        for (int i = 0; i < threads.Length; i++)
        {
            threads[i] = new Thread(() =>
            {
                for (int done = 0; done < count; done++)
                    GC.GetTotalAllocatedBytes(precise: true);
            });
            threads[i].Start();
        }
        Array.ForEach(threads, thread => thread.Join());
        return count * threads.Length;
    }

    static long Time(int count, int gapMs)
    {
        var ticks = new long[count];
        for (int i = 0; i < count; i++)
        {
            if (gapMs > 0)
                Thread.Sleep(gapMs);
            long began = Stopwatch.GetTimestamp();
            GC.Collect(0);
            ticks[i] = Stopwatch.GetTimestamp() - began;
        }
        Array.Sort(ticks);
        return (long)(ticks[count / 2] * 1e9 / Stopwatch.Frequency);
    }
}
