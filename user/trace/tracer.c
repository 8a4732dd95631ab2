// The main loop of a live trace: its timers and signals, and how it ends.
#include "trace/tracer.h"

#include <errno.h>
#include <event2/thread.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "process/command.h"
#include "trace/discovery.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/units.h"

// How long the end waits for a worker, which may be stuck on its process.
#define PATIENCE_NS (2 * NS_PER_S)

struct tracer {
    const struct trace_settings *settings;
    struct utsname system;
    struct event_base *loop;
    struct pipeline *pipeline;
    struct worker_table *workers;
    struct discovery *discovery;
    struct command command;
    int stop_requests;
    bool ending;
};

static void end(struct tracer *tracer)
{
    if (tracer->ending)
        return;
    tracer->ending = true;
    worker_table_end_all(tracer->workers);
    struct timeval patience = clock_timeval(PATIENCE_NS);
    event_base_loopexit(tracer->loop, &patience);
}

// A command is traced until it has gone, and a second request does not leave that up to it.
static void stop(struct tracer *tracer, int signal_for_command)
{
    if (!tracer->command.pid)
        end(tracer);
    else if (tracer->stop_requests++)
        command_signal(&tracer->command, SIGKILL);
    else if (signal_for_command)
        command_signal(&tracer->command, signal_for_command);
}

static void on_workers_emptied(void *context)
{
    struct tracer *tracer = context;
    if (tracer->ending)
        event_base_loopbreak(tracer->loop);
    else if (tracer->settings->scope.pids.count)
        end(tracer);
}

static void on_signal(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct tracer *tracer = context;
    for (struct signalfd_siginfo signal; read(fd, &signal, sizeof(signal)) == sizeof(signal);) {
        if (signal.ssi_signo == SIGHUP)
            pipeline_reopen_recording(tracer->pipeline);
        else if (signal.ssi_signo != SIGCHLD) // the terminal sends its Ctrl-C to the command too
            stop(tracer, signal.ssi_code == SI_KERNEL ? 0 : (int)signal.ssi_signo);
        else if (command_reap(&tracer->command))
            end(tracer);
    }
}

static void on_workers_polled(void *context, int64_t until_ns)
{
    struct tracer *tracer = context;
    if (pipeline_exporter(tracer->pipeline))
        exporter_note_heartbeat(pipeline_exporter(tracer->pipeline));
    pipeline_advance(tracer->pipeline, clock_wall_us(until_ns));
    if (!tracer->stop_requests && pipeline_is_broken(tracer->pipeline))
        stop(tracer, SIGTERM);
}

static void on_interval(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    worker_table_close_interval(((struct tracer *)context)->workers);
}

static void on_duration(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    struct tracer *tracer = context;
    if (!tracer->stop_requests)
        stop(tracer, SIGTERM);
}

static void add_timer(struct tracer *tracer, int64_t period_ns, event_callback_fn callback)
{
    struct timeval period = clock_timeval(period_ns);
    if (period_ns)
        event_add(must(event_new(tracer->loop, -1, EV_PERSIST, callback, tracer)), &period);
}

// This must come before any thread starts, since threads inherit the signal mask.
static bool take_over_process(struct tracer *tracer, struct inheritance *inheritance)
{
    getrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    setrlimit(RLIMIT_NOFILE,
              &(struct rlimit){inheritance->open_files.rlim_max, inheritance->open_files.rlim_max});
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    if (tracer->settings->output || tracer->settings->listen.ss_family)
        sigaddset(&signals, SIGHUP);
    signal(SIGCHLD, SIG_DFL); // if it were ignored, the command's status would be thrown away
    sigprocmask(SIG_BLOCK, &signals, &inheritance->signal_mask);
    sigset_t file_too_large; // so that the write fails, and that is reported
    sigemptyset(&file_too_large);
    sigaddset(&file_too_large, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &file_too_large, NULL);
    evthread_use_pthreads();
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    tracer->loop = event_base_new();
    if (fd < 0 || !tracer->loop)
        return log_error("cannot set up the event loop: %s", strerror(errno));
    return event_add(must(event_new(tracer->loop, fd, EV_READ | EV_PERSIST, on_signal, tracer)), NULL) == 0;
}

static void send_start(const struct tracer *tracer)
{
    struct record record = record_of_type(RECORD_START);
    record.host = tracer->system.nodename;
    record.time_us = clock_wall_us(clock_now_ns());
    record.start =
        (struct start){.schema = known(RECORD_SCHEMA), .kernel = tracer->system.release, .version = VERSION};
    if (tracer->settings->lock_source == LOCKS_OFF)
        record.start.no_locks = known(true);
    struct record_sink sink = pipeline_sink(tracer->pipeline);
    record_send(&sink, &record);
}

static bool begin(struct tracer *tracer, struct format *format, const struct inheritance *inheritance)
{
    const struct trace_settings *settings = tracer->settings;
    struct pipeline_settings output = {.thinning = settings->thinning,
                                       .slow_ns = settings->slow_ns,
                                       .recording = settings->output,
                                       .appends = settings->appends,
                                       .keeps_intervals = settings->interval_ns,
                                       .keeps_metrics = settings->listen.ss_family,
                                       .counts_locks = settings->lock_source != LOCKS_OFF};
    if (!(tracer->pipeline = pipeline_new(&output, format)))
        return false;
    tracer->workers =
        worker_table_new(tracer->loop, tracer->system.nodename, settings, tracer->pipeline,
                         (struct worker_table_listener){on_workers_emptied, on_workers_polled, tracer});
    if (!tracer->workers ||
        !(tracer->discovery = discovery_new(tracer->loop, &settings->scope, tracer->workers)))
        return false;
    struct exporter *exporter = pipeline_exporter(tracer->pipeline);
    if (exporter && !exporter_listen(exporter, &settings->listen))
        return false;
    if (settings->command && !command_start(&tracer->command, settings->command, settings->json, inheritance))
        return false;
    send_start(tracer);
    discovery_begin(tracer->discovery);
    if (worker_table_is_empty(tracer->workers))
        on_workers_emptied(tracer);
    add_timer(tracer, settings->interval_ns, on_interval);
    add_timer(tracer, settings->duration_ns, on_duration);
    return true;
}

int tracer_run(const struct trace_settings *settings, struct format *format)
{
    // Static, because a stuck thread may outlast this function.
    static struct tracer tracer;
    tracer.settings = settings;
    uname(&tracer.system);
    struct inheritance inheritance;
    if (!take_over_process(&tracer, &inheritance) || !begin(&tracer, format, &inheritance))
        return EXIT_FAILURE;
    int64_t began_ns = clock_now_ns(), began_cpu_ns = clock_process_cpu_ns();
    event_base_dispatch(tracer.loop);
    worker_table_abandon(tracer.workers);

    // From here only a stuck reader can hold us up, so let another signal end that.
    sigaddset(&inheritance.signal_mask, SIGHUP);
    sigprocmask(SIG_SETMASK, &inheritance.signal_mask, NULL);
    bool show_cost = !settings->json && !pipeline_is_broken(tracer.pipeline);
    if (!pipeline_finish(tracer.pipeline))
        return EXIT_FAILURE;
    if (show_cost && isatty(STDERR_FILENO))
        fprintf(
            stderr, "The tracer used %s of a core.\n",
            units_share(known(clock_process_cpu_ns() - began_cpu_ns), known(clock_now_ns() - began_ns)).text);
    if (!tracer.command.status && settings->checks && pipeline_has_found(tracer.pipeline))
        return EXIT_FOUND;
    return tracer.command.status;
}
