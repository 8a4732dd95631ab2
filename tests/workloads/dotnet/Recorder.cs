using System;
using System.Diagnostics.Tracing;
using System.Text;
using System.Threading;

// The runtime's own account of its suspensions and collections, as lines for harness/dotnet_events.py:
// "event NAME THREAD NANOSECONDS FIELD=NUMBER...".
sealed class Recorder : EventListener
{
    const EventKeywords GcKeyword = (EventKeywords)1;
    static readonly string[] Wanted = { "GCSuspendEE", "GCRestartEE", "GCStart", "GCEnd" };

    // These are set before the base constructor runs, which may already deliver events.
    readonly StringBuilder lines = new();
    readonly DateTime origin = DateTime.UtcNow;
    long endedIndex, resumedIndex;

    // Events arrive late, so this waits for the end of the suspension that held the given GC.
    public string LinesThrough(long index)
    {
        lock (lines)
        {
            while (resumedIndex < index)
                Monitor.Wait(lines);
            return lines.ToString();
        }
    }

    protected override void OnEventSourceCreated(EventSource source)
    {
        if (source.Name == "Microsoft-Windows-DotNETRuntime")
            EnableEvents(source, EventLevel.Informational, GcKeyword);
    }

    protected override void OnEventWritten(EventWrittenEventArgs written)
    {
        string name = written.EventName.Split('_')[0]; // Without the version.
        if (!Array.Exists(Wanted, prefix => name.StartsWith(prefix, StringComparison.Ordinal)))
            return;
        long ns = (written.TimeStamp.ToUniversalTime() - origin).Ticks * 100;
        lock (lines)
        {
            lines.Append($"event {name} {written.OSThreadId} {ns}");
            for (int i = 0; i < written.Payload.Count; i++)
                lines.Append($" {written.PayloadNames[i]}={written.Payload[i]}");
            lines.Append('\n');

            if (name == "GCEnd")
                endedIndex = Math.Max(endedIndex, Convert.ToInt64(written.Payload[0]));
            if (name == "GCRestartEEEnd")
                resumedIndex = endedIndex;
            Monitor.PulseAll(lines);
        }
    }
}
