// --help and --version.
#include "cli/commands.h"
#include "cli/shared.h"

static const char help[] =
    "Trace the stop-the-world pauses and contended locks of every JVM and .NET process on this host.\n"
    "\n"
    "Usage:\n"
    "  gcpausesnoop [OPTIONS]                 trace every supported process\n"
    "  gcpausesnoop [OPTIONS] -- COMMAND...   run COMMAND as the sudo user; trace it and its children\n"
    "  gcpausesnoop list [--json]             show what can be traced, and why not the rest\n"
    "  gcpausesnoop report [OPTIONS] FILE...  replay saved --json output (\"-\" is standard input)\n"
    "\n"
    "Which processes (the filters intersect):\n"
    "  -p, --pid PID[,PID]    only these; tracing ends when the last one exits\n"
    "  -c, --cgroup PATH      only those in this cgroup and below it\n"
    "  -n, --name REGEX       only those whose main class, jar, module or assembly matches\n"
    "      --runtime LIST     only these of jvm and dotnet\n"
    "\n"
    "For how long:\n"
    "  -d, --duration TIME    stop after this long\n"
    "  -i, --interval TIME    print histograms and locks this often, each for that interval alone\n"
    "\n"
    "Hangs, reported while they are still going:\n"
    "      --stall TIME       a pause, allocation stall, lock wait or log write this long (1s)\n"
    "      --stall-cycle TIME a concurrent cycle this long (10s)\n"
    "\n"
    "Locks:\n"
    "      --no-locks         do not report locks\n"
    "      --lock-probe SRC   see futex waits from the scheduler (sched, the default), or from\n"
    "                         the futex system call (futex), which costs every process more\n"
    "\n"
    "Output:\n"
    "      --min TIME         print only pauses at least this long; histograms still count all\n"
    "      --phases           print the phases, and G1's workers, under each pause and cycle\n"
    "  -q, --quiet            no line per event; summaries only\n"
    "      --json             JSON Lines instead of text\n"
    "      --format FORMAT    for report: text or json\n"
    "  -v, --verbose          explain on standard error what the tracer does\n"
    "  -V, --version          print the version\n"
    "  -h, --help             print this help\n"
    "\n"
    "TIME is a number with us, ms, s, m or h. A bare number is seconds for -d and -i.\n"
    "\n"
    "Examples:\n"
    "  sudo gcpausesnoop                      # every pause on the host, until Ctrl-C\n"
    "  sudo gcpausesnoop --min 50ms           # only the long ones\n"
    "  sudo gcpausesnoop -p 4120 --phases     # where each pause's time went\n"
    "  sudo gcpausesnoop -n kafka -q -i 10    # a histogram of Kafka's pauses every 10 seconds\n"
    "  sudo gcpausesnoop -- java -jar app.jar # one program, from its start\n"
    "  sudo gcpausesnoop --json -d 5m > run.jsonl && gcpausesnoop report run.jsonl\n";

int command_help(void)
{
    fputs(help, stdout);
    return cli_flush_output() ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_version(void)
{
    puts("gcpausesnoop " VERSION);
    return cli_flush_output() ? EXIT_SUCCESS : EXIT_FAILURE;
}
