// A Kestrel server with one healthy path, /ok, and one for each fault. It prints "ready", and answers any command
// with "done" and its port.
using System;
using System.Collections.Concurrent;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;
using Microsoft.AspNetCore.Builder;
using Microsoft.Extensions.Logging;
using static System.Runtime.CompilerServices.MethodImplOptions;

static class Server
{
    static readonly object gate = new(), first = new(), second = new();
    static readonly byte[][] recent = new byte[64][];
    static readonly ConcurrentBag<string> kept = new();
    static int count;

    [MethodImpl(NoInlining)] static int Locked() { lock (gate) { Thread.Sleep(5); return 0; } }
    [MethodImpl(NoInlining)] static int Large() => (recent[Interlocked.Increment(ref count) & 63] = new byte[1 << 20]).Length;
    [MethodImpl(NoInlining)] static int Blocking() => Task.Run(async () => { await Task.Delay(1000); return 0; }).Result + 1;
    [MethodImpl(NoInlining)] static int Collect() { GC.Collect(); return 0; }
    [MethodImpl(NoInlining)] static int Log(ILogger logger) { logger.LogWarning("An order was posted"); return 0; }

    [MethodImpl(NoInlining)]
    static int Transfer(bool forwards)
    {
        lock (forwards ? first : second)
        {
            Thread.Sleep(100);
            lock (forwards ? second : first)
                return 0;
        }
    }

    [MethodImpl(NoInlining)]
    static int Leak()
    {
        for (int i = 0; i < 200; i++)
            kept.Add(new string('x', 100));
        return 0;
    }

    static void Main()
    {
        var builder = WebApplication.CreateBuilder();
        builder.Logging.SetMinimumLevel(LogLevel.Warning).AddConsole(options => options.LogToStandardErrorThreshold = LogLevel.Trace);
        var app = builder.Build();
        app.MapGet("/ok", () => Enumerable.Range(0, 50).Select(i => new { Id = i, Name = $"order {i}" }).ToList());
        app.MapGet("/lock", () => Locked());
        app.MapGet("/deadlock", () => Transfer(Interlocked.Increment(ref count) % 2 == 0));
        app.MapGet("/large", () => Large());
        app.MapGet("/starve", () => Blocking());
        app.MapGet("/gc", () => Collect());
        app.MapGet("/leak", () => Leak());
        app.MapGet("/log", () => Log(app.Logger));
        app.Urls.Add("http://127.0.0.1:0");
        app.StartAsync().Wait();
        Console.WriteLine("ready");
        while (Console.ReadLine() != null)
            Console.WriteLine($"done {new Uri(app.Urls.First()).Port}");
    }
}
