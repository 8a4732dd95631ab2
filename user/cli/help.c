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
    "  gcpausesnoop report [OPTIONS] FILE...  read recordings (\"-\" is standard input)\n"
    "\n"
    "Which processes (the filters intersect):\n"
    "  -p, --pid PID[,PID]    only these; tracing ends when the last one exits\n"
    "  -c, --cgroup PATH      only those in this cgroup and below it\n"
    "  -n, --name REGEX       only those whose main class, jar, module or assembly matches\n"
    "  -w, --workload REGEX   only those whose namespace/pod, container or systemd service matches\n"
    "      --runtime LIST     only these of jvm and dotnet\n"
    "\n"
    "For how long:\n"
    "  -d, --duration TIME    stop after this long\n"
    "  -i, --interval TIME    print histograms and locks this often, each for that interval alone\n"
    "\n"
    "Findings, which say what is wrong, who did it and what to do:\n"
    "      --slow TIME        one stop or wait this long is a finding (200ms)\n"
    "      --check            exit with 3 if there was a finding\n"
    "\n"
    "Stalls, reported while they are still going:\n"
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
    "      --details          summaries have every table, lock and stack, and no line is folded\n"
    "  -q, --quiet            no line per event; findings and summaries only\n"
    "      --json             JSON Lines instead of text\n"
    "  -o, --output FILE      also record everything to FILE, gzipped if it ends in .gz\n"
    "      --append           add to that file if it exists, instead of refusing\n"
    "      --listen [ADDR:]PORT  serve /metrics and /healthz; ADDR defaults to 127.0.0.1\n"
    "  -v, --verbose          explain on standard error what the tracer does\n"
    "  -V, --version          print the version\n"
    "  -h, --help             print this help\n"
    "\n"
    "For report, with -p, -c, -n, -w, --slow, --check, --min, --phases, --details and -q:\n"
    "      --format FORMAT    text, json, html, trace (for Perfetto) or folded (for flame graphs)\n"
    "      --since T          only from this RFC 3339 time on\n"
    "      --until T          only before this time\n"
    "  -o, --output FILE      write the report to FILE\n"
    "\n"
    "TIME is a number with us, ms, s, m or h. A bare number is seconds for -d and -i.\n"
    "\n"
    "Examples:\n"
    "  sudo gcpausesnoop                      # every pause on the host, until Ctrl-C\n"
    "  sudo gcpausesnoop -q                   # only what is wrong\n"
    "  sudo gcpausesnoop --min 50ms           # only the long ones\n"
    "  sudo gcpausesnoop -p 4120 --phases     # where each pause's time went\n"
    "  sudo gcpausesnoop -n kafka -q -i 10    # a histogram of Kafka's pauses every 10 seconds\n"
    "  sudo gcpausesnoop -- java -jar app.jar # one program, from its start\n"
    "  sudo gcpausesnoop -q --listen 9747     # feed Prometheus\n"
    "  sudo gcpausesnoop -d 5m -o run.jsonl.gz\n"
    "  gcpausesnoop report --format html -o run.html run.jsonl.gz\n";

int command_help(void)
{
    fputs(help, stdout);
    return cli_flush(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int command_version(void)
{
    puts("gcpausesnoop " VERSION);
    return cli_flush(stdout) ? EXIT_SUCCESS : EXIT_FAILURE;
}
