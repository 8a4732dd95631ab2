// `gcpausesnoop report`: sends recordings through the same findings, totals and formats as a live trace.
#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/selection.h"
#include "cli/shared.h"
#include "findings/engine.h"
#include "format/output_file.h"
#include "format/recording.h"
#include "model/fleet.h"
#include "util/log.h"

#define FILE_BUFFER_BYTES (1 << 20)

struct report {
    const struct trace_settings *settings;
    struct selection selection;
    struct engine *engine;
    struct replay *replay;
    struct fleet *fleet;
    struct format *format;
    FILE *out;
    int output_fd;
    bool has_output;
    bool has_records;
    bool has_found;
};

static void on_record_read(void *context, const struct record *record)
{
    struct report *report = context;
    report->has_records = true;
    selection_add(&report->selection, record);
}

static void look_for_findings(void *engine, const struct record *record)
{
    engine_add(engine, record);
}

// This comes after findings, so that a window has those that began before it.
static void cut_to_window(void *replay, const struct record *record)
{
    replay_add(replay, record);
}

static void print(void *context, const struct record *record)
{
    struct report *report = context;
    struct record marked = thinning_marked(&report->settings->thinning, record);
    report->has_found |= record->type == RECORD_SUMMARY && record->summary.findings.count;
    if (thinning_keeps(&report->settings->thinning, record))
        report->format->write(report->format, report->out, &marked);
    if (ferror(report->out))
        exit(cli_flush(report->out) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void add_up_and_print(void *context, const struct record *record)
{
    fleet_add(((struct report *)context)->fleet, record);
    print(context, record);
}

// An earlier report is replaced only once there is something to replace it with.
static ssize_t write_to_file(void *context, const char *bytes, size_t size)
{
    struct report *report = context;
    if (!report->has_output && ftruncate(report->output_fd, 0) != 0 && errno != EINVAL)
        return 0;
    report->has_output = true;
    errno = output_file_append(report->output_fd, report->settings->output, bytes, size);
    return errno ? 0 : (ssize_t)size;
}

static bool open_output(struct report *report)
{
    static char buffer[FILE_BUFFER_BYTES];
    const char *path = report->settings->output;
    report->output_fd = output_file_open(path, !recording_is_at(path));
    if (report->output_fd < 0)
        return output_file_complain(path);
    report->out = must(fopencookie(report, "w", (cookie_io_functions_t){.write = write_to_file}));
    setvbuf(report->out, buffer, _IOFBF, sizeof(buffer));
    return true;
}

int command_report(struct options *options)
{
    static struct report report; // the stream's cookie, which exit() may use
    report = (struct report){.settings = &options->settings, .out = stdout};
    if (options->settings.output && !open_output(&report))
        return EXIT_FAILURE;
    report.format = cli_output_format(options, false);
    report.fleet = fleet_new();
    report.replay = replay_new(options->window, (struct record_sink){add_up_and_print, &report});
    report.engine =
        engine_new(options->settings.slow_ns, false, (struct record_sink){cut_to_window, report.replay});
    report.selection = (struct selection){.scope = &options->settings.scope,
                                          .cgroup = options->cgroup,
                                          .next = {look_for_findings, report.engine}};
    bool all_read = true;
    for (char *const *file = options->files; *file; file++)
        all_read &= recording_read(*file, &(struct record_sink){on_record_read, &report});
    selection_clear(&report.selection);
    engine_finish(report.engine);
    replay_finish(report.replay);
    fleet_finish(report.fleet, &(struct record_sink){print, &report});
    if (report.has_records)
        report.format->finish(report.format, report.out);
    if (!cli_flush(report.out) || !all_read)
        return EXIT_FAILURE;
    return options->settings.checks && report.has_found ? EXIT_FOUND : EXIT_SUCCESS;
}
