// `gcpausesnoop report`: sends recordings through the same ledger and formats as a live trace.
#include <limits.h>

#include "cli/commands.h"
#include "cli/shared.h"
#include "format/recording.h"
#include "model/ledger.h"

struct report {
    const struct trace_settings *settings;
    struct ledger *ledger;
    struct format *format;
    bool has_records;
};

static void on_record_read(void *context, const struct record *record)
{
    struct report *report = context;
    const struct scope *scope = &report->settings->scope;
    report->has_records = true;
    if (!record->pid.known || (scope_admits_pid(scope, (pid_t)MIN(record->pid.value, INT_MAX)) &&
                               scope_admits_name(scope, record->name)))
        ledger_add(report->ledger, record);
}

static void print(void *context, const struct record *record)
{
    const struct report *report = context;
    if (thinning_keeps(&report->settings->thinning, record))
        report->format->write(report->format, stdout, record);
    if (ferror(stdout))
        exit(cli_flush_output() ? EXIT_SUCCESS : EXIT_FAILURE);
}

int command_report(struct options *options)
{
    struct report report = {.settings = &options->settings, .format = cli_output_format(options, false)};
    report.ledger = ledger_new((struct record_sink){print, &report}, false);
    bool all_read = true;
    for (char *const *file = options->files; *file; file++)
        all_read &= recording_read(*file, &(struct record_sink){on_record_read, &report});
    ledger_finish(report.ledger);
    if (report.has_records)
        report.format->finish(report.format, stdout);
    return cli_flush_output() && all_read ? EXIT_SUCCESS : EXIT_FAILURE;
}
