// `gcpausesnoop list`: examines processes as tracing would, and attaches nothing.
#include <sys/utsname.h>

#include "cli/commands.h"
#include "cli/shared.h"
#include "format/format.h"
#include "format/text_parts.h"
#include "runtime/target.h"
#include "trace/left_out.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/transient_error.h"

#define NAME_WIDTH 28
#define DETAIL_INDENT 8

struct list_format {
    struct format format;
    bool has_rows;
};

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    struct list_format *list = (struct list_format *)format;
    bool skipped = record->type == RECORD_SKIP;
    const struct attach *process = skipped ? &record->skip.process : &record->attach;
    if (!list->has_rows)
        fprintf(out, "%7s %-*s %-9s %s\n", "PID", NAME_WIDTH, "NAME", "STATE", "RUNTIME");
    list->has_rows = true;
    text_print_process(out, &(struct record){.pid = record->pid, .name = record->name}, NAME_WIDTH);
    fprintf(out, "%-9s ", skipped ? "skipped" : "traceable");
    text_print_runtime(out, process);
    fputc('\n', out);
    text_print_missing(out, "missing", &process->missing, DETAIL_INDENT);
    if (skipped) {
        fprintf(out, "%*s", DETAIL_INDENT, "");
        text_print_wrapped(out, record->skip.reason, DETAIL_INDENT, DETAIL_INDENT);
    }
}

static void finish(struct format *format, FILE *out)
{
    if (!((struct list_format *)format)->has_rows)
        fputs("No supported process was found.\n", out);
    free(format);
}

static struct format *list_format_new(void)
{
    struct list_format *list = allocate_zeroed(sizeof(*list));
    list->format = (struct format){write_record, finish};
    return &list->format;
}

static void print(void *context, const struct record *record)
{
    struct format *format = context;
    format->write(format, stdout, record);
    fflush(stdout);
}

static void describe(const struct scope *scope, struct target *target, struct left_out *left_out)
{
    const struct runtime *runtime = runtime_in(&target->process);
    if (runtime)
        left_out_note(left_out, scope, &target->process, runtime);
    if ((runtime ? !scope_admits_runtime(scope, runtime->name) : !scope->pids.count) ||
        !scope_admits_process(scope, &target->process))
        return;
    enum readiness readiness = target_examine(target);
    if (scope_admits_names(scope, target->name, target->workload) &&
        scope_admits_runtime(scope, target->facts.runtime) && !process_has_exited(&target->process))
        target_announce(target, readiness == READY ? RECORD_ATTACH : RECORD_SKIP, clock_now_ns());
}

int command_list(struct options *options)
{
    if (!cli_prepare_scope(options))
        return EXIT_FAILURE;
    struct utsname system;
    uname(&system);
    const struct scope *scope = &options->settings.scope;
    struct format *format = options->settings.json ? json_format_new() : list_format_new();
    pid_list pids = scope->pids.count ? scope->pids : process_list_all(&options->arena);
    struct left_out left_out = {0};
    list_for_each (pid, &pids) {
        struct target target;
        if (!target_open(&target, *pid, system.nodename, (struct record_sink){print, format}))
            continue;
        describe(scope, &target, &left_out);
        target_close(&target);
    }
    format->finish(format, stdout);
    fflush(stdout);
    left_out_tell(&left_out);
    if (transient_error_count())
        log_error("the list may be incomplete: %s", strerror(transient_error_latest()));
    return cli_flush(stdout) && !transient_error_count() ? EXIT_SUCCESS : EXIT_FAILURE;
}
