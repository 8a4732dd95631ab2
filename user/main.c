// Turns the arguments into a command.
#include <malloc.h>
#include <signal.h>

#include "cli/commands.h"
#include "cli/shared.h"
#include "top/screen.h"
#include "util/log.h"

static int command_trace(struct options *options)
{
    // Left to itself, glibc gives each target's thread a heap, and keeps the megabytes of a symbol table.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    struct format *format =
        options->action == ACTION_TOP ? screen_format_new() : cli_output_format(options, true);
    if (!format || !cli_prepare_scope(options))
        return EXIT_FAILURE;
    return tracer_run(&options->settings, format);
}

int main(int argc, char *argv[])
{
    // Static, because a thread that is stuck on its target may outlast this function.
    static struct options options;
    if (!options_parse(&options, argc, argv))
        return EXIT_USAGE;
    log_set_verbose(options.verbose);
    signal(SIGPIPE, SIG_IGN);
    switch (options.action) {
    case ACTION_TRACE:
    case ACTION_TOP:
        return command_trace(&options);
    case ACTION_LIST:
        return command_list(&options);
    case ACTION_REPORT:
        return command_report(&options);
    case ACTION_DIFF:
        return command_diff(&options);
    case ACTION_VERSION:
        return command_version();
    default:
        return command_help();
    }
}
