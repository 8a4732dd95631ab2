// `gcpausesnoop report`: sends recordings through the same findings, totals and formats as a live trace.
#include <errno.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/shared.h"
#include "format/output_file.h"
#include "format/recording.h"
#include "model/fleet.h"
#include "util/log.h"

#define FILE_BUFFER_BYTES (1 << 20)

struct report {
    const struct trace_settings *settings;
    struct replay *replay;
    struct fleet *fleet;
    struct format *format;
    FILE *out;
    int output_fd;
    bool has_output;
    struct time_span recorded;
    bool has_found;
};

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
    report = (struct report){.settings = &options->settings, .out = stdout, .recorded = TIME_SPAN_EMPTY};
    if (!inputs_place_times(options))
        return EXIT_USAGE;
    const struct typed_time *moment = &options->moment;
    if (options->at)
        options->window = (struct window){moment->from_us, moment->from_us + moment->length_us};
    if (options->settings.output && !open_output(&report))
        return EXIT_FAILURE;
    report.format = options->at && !options->format
                        ? moment_format_new(cli_text_style(options, false), *moment, &report.recorded)
                        : cli_output_format(options, false);
    report.fleet = fleet_new();
    report.replay = replay_new(options->window, (struct record_sink){add_up_and_print, &report});
    bool all_read = inputs_read(options, &options->files, (struct record_sink){cut_to_window, report.replay},
                                &report.recorded);
    replay_finish(report.replay);
    fleet_finish(report.fleet, &(struct record_sink){print, &report});
    if (report.recorded.from_us <= report.recorded.to_us)
        report.format->finish(report.format, report.out);
    if (!cli_flush(report.out) || !all_read)
        return EXIT_FAILURE;
    return options->settings.checks && report.has_found ? EXIT_FOUND : EXIT_SUCCESS;
}
