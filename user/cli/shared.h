// What several commands do first or last. Each function reports its own failure.
#pragma once

#include "cli/options.h"

// Checks that we may inspect processes, and that those chosen exist. Resolves the scope's cgroup.
bool cli_prepare_scope(struct options *options);

struct text_style cli_text_style(const struct options *options, bool live);

// Text or JSON, as the options and the terminal ask.
struct format *cli_output_format(const struct options *options, bool live);

// A closed pipe is no failure.
bool cli_flush(FILE *out);
