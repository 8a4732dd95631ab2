gcpausesnoop(8)

# NAME

gcpausesnoop - trace the pauses and contended locks of JVM and .NET processes

# SYNOPSIS

*gcpausesnoop* [_OPTIONS_]++
*gcpausesnoop* [_OPTIONS_] *--* _COMMAND_...++
*gcpausesnoop top* [_OPTIONS_]++
*gcpausesnoop list* [*--json*]++
*gcpausesnoop report* [_OPTIONS_] _FILE_...++
*gcpausesnoop diff* [_OPTIONS_] _BEFORE_ _AFTER_++
*gcpausesnoop diff* [_OPTIONS_] *--at* _T_ _FILE_...

# DESCRIPTION

*gcpausesnoop* shows every stop-the-world pause and contended lock of every HotSpot JVM and .NET process on the
host, containers included, and why it was slow. It uses eBPF, so it needs root. The processes need no agent, flag,
log or restart. With *--runtime all*, it also shows the pauses of Go and Node.js.

A _pause_ is a time in which the runtime keeps all application threads stopped; the JVM calls it a safepoint. Its
line shows its length, and under *TTSP* (time to safepoint) the part spent waiting for the last thread to stop. Its
_verdict_ is the main reason for its length, such as GC work, blocked I/O or a CPU limit. A _cycle_ is a collection
that runs beside the application, and an _allocation stall_ is one thread's wait for a cycle to free memory.

With no command, it traces every supported process until it is interrupted, and then prints a summary of each.
Data goes to standard output, and messages to standard error.

*--* _COMMAND_...
	Run _COMMAND_ as the user who called *sudo*(8), and trace it and its descendants.

*top*
	Show a live table of processes, worst first. The arrow keys choose a row, Enter opens its findings and
	stacks, *s* sorts by the next column, *r* reverses, */* filters, and *q* quits.

*list*
	Show which processes can be traced, and why the rest cannot. It traces none of them.

*report* _FILE_...
	Read recordings made with *-o*, plain or gzipped; *-* is standard input. It needs no privileges.

*diff* _BEFORE_ _AFTER_
	Say what changed for each service: new findings, those that have gone, and rates. Each side is a recording,
	a directory of them, or a pattern in quotes. With *--check*, only new findings count.

# OPTIONS

_TIME_ is a number with *us*, *ms*, *s*, *m* or *h*. A bare number is seconds for *-d* and *-i*.

## Which processes

A process is traced only if it passes every filter that is given. The filters also work with *list*.

*-p*, *--pid* _PID_[,_PID_]
	Only these processes. Tracing ends when the last one exits. For a process with no known runtime, locks are
	reported but pauses are not.

*-c*, *--cgroup* _PATH_
	Only those in this cgroup and below it.

*-n*, *--name* _REGEX_
	Only those whose main class, jar, module or assembly matches this POSIX extended regular expression.

*-w*, *--workload* _REGEX_
	Only those whose workload matches. That is _namespace_/_pod_ without the pod's generated suffix,
	else the container's name, else the systemd service.

*--runtime* _LIST_
	Only those with these runtimes: any of *jvm*, *dotnet*, *go* and *node* with commas between, or *all*. The
	default is *jvm,dotnet*, and a message says how many processes that has left out. With *-p* or a _COMMAND_, the
	default is *all*.

## For how long

*-d*, *--duration* _TIME_
	Stop after this long.

*-i*, *--interval* _TIME_
	Print histograms and locks this often, each for that interval alone.

## Findings

A _finding_ is one problem in one process that a person should act on, such as a full heap or a deadlock. It
says what is wrong, who did it and what to do. It is printed when it is recognised, each time that its cost has
doubled, and when it is over. *-q* and *--min* never hide it.

*--slow* _TIME_
	One stop or wait this long is a finding. The default is 200ms.

*--check*
	Exit with 3 if there was a finding.

## Stalls

A _stall_ is something that has gone on too long, and is reported without waiting for it to end. The report is
repeated each time that the elapsed time has doubled.

*--stall* _TIME_
	Report a pause, allocation stall, lock wait or log write that is still going after this long. The default
	is 1s.

*--stall-cycle* _TIME_
	The same for a concurrent cycle. The default is 10s.

## Locks

*--light*
	Cost next to nothing: watch only pauses, until one is slow, and then everything for a minute. At other
	times there are no locks or verdicts.

*--no-locks*
	Do not report locks.

*--lock-probe* _SRC_
	Where to watch for threads that sleep on a lock: in the scheduler (*sched*, the default), or in the futex
	system call (*futex*), which costs every process on the host more.

## Output

*--min* _TIME_
	Print only the pauses, cycles and allocation stalls that are at least this long. Summaries, metrics and
	recordings still include all of them.

*--phases*
	Under each pause and cycle, print the collector's timed steps, and the times of G1's worker threads.

*--details*
	Give each summary every table, lock and stack, and print every event, even those that only repeat the
	evidence of a finding.

*-q*, *--quiet*
	Print no line per event, only findings and summaries.

*--json*
	Print JSON Lines instead of text.

*-o*, *--output* _FILE_
	Also record everything to _FILE_, gzipped if it ends in *.gz*. With *report*, write the report there.

*--append*
	Add to that file if it exists, instead of refusing.

*--listen* [_ADDR_:]_PORT_
	Serve */metrics* for Prometheus, and */healthz*, without authentication. _ADDR_ defaults to 127.0.0.1.

*-v*, *--verbose*
	Explain on standard error what the tracer does.

*-V*, *--version*
	Print the version.

*-h*, *--help*
	Print a summary of the options.

## Reports

*report* also takes *-p*, *-c*, *-n*, *-w*, *--slow*, *--check*, *--min*, *--phases*, *--details*, *-q* and *-o*.
*diff* takes the filters, *--slow*, *--check*, *--details*, *--json* and the three times below.

_T_ is like 2026-03-01, 2026-03-01 14:03, 14:03:05.120, @1772373780 or 10m ago. It is local time unless it ends
in Z or an offset.

*--format* _FORMAT_
	One of *text*, *json*, *html*, *trace* (for Perfetto) and *folded* (for flame graphs).

*--since* _T_
	Only from this time on.

*--until* _T_
	Only before this time.

*--at* _T_
	With *report*, what was going on at that moment. With *diff*, compare the time before it with the time after.

# SIGNALS

SIGINT and SIGTERM end tracing and print the summaries; with a _COMMAND_, they are passed on to it. SIGHUP
reopens the recording. However the tracer ends, the kernel removes its probes.

# EXIT STATUS

0 after a normal end, 1 after a failure, and 2 for wrong usage. With *--check*, 3 if there was a finding and
nothing failed. With a _COMMAND_ that fails, its status as a shell would give it.

# ENVIRONMENT

*NO_COLOR*
	If it is not empty, text has no colour.

*SUDO_UID*, *SUDO_GID*
	The user and group that _COMMAND_ runs as.

*GCPAUSESNOOP_NO_UPROBE_MULTI*
	If it is set, each probe is attached separately, as on kernels before Linux 6.6. That needs CAP_SYS_ADMIN,
	and makes exiting slower.

# FILES

_/etc/default/gcpausesnoop_
	*OPTIONS* here replaces the options of *gcpausesnoop.service*. Installing does not enable that unit. On
	Debian 12's kernel it needs the drop-in _sys-admin.conf_, from the examples.

_/var/log/gcpausesnoop_
	Where the unit may write recordings.

# EXAMPLES

Only what is wrong on the host:

	sudo gcpausesnoop -q

Only the long pauses:

	sudo gcpausesnoop --min 50ms

One program, from its start, with the phases of each pause:

	sudo gcpausesnoop --phases -- java -jar app.jar

Record five minutes, and draw them:

	sudo gcpausesnoop -d 5m -o run.jsonl.gz++
gcpausesnoop report --format html -o run.html run.jsonl.gz

# SEE ALSO

*java*(1), *bpf*(2), *systemctl*(1)

The full manual, Prometheus rules and a Grafana dashboard are in _share/doc/gcpausesnoop_, under the prefix that
the program is installed in.
