// `gcpausesnoop [-- COMMAND]`.
#include <malloc.h>

#include "cli/commands.h"
#include "cli/shared.h"

int command_trace(struct options *options)
{
    // Left to itself, glibc gives each target's thread a heap, and keeps the megabytes of a symbol table.
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, 128 << 10);
    if (!cli_prepare_scope(options))
        return EXIT_FAILURE;
    return tracer_run(&options->settings, cli_output_format(options, true));
}
