// Turns the arguments into a command.
#include <signal.h>

#include "cli/commands.h"
#include "util/log.h"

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
        return command_trace(&options);
    case ACTION_LIST:
        return command_list(&options);
    case ACTION_REPORT:
        return command_report(&options);
    case ACTION_VERSION:
        return command_version();
    default:
        return command_help();
    }
}
