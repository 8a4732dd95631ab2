// The commands. Each reports its own failures and returns the exit status.
#pragma once

#include "cli/options.h"

int command_list(struct options *options);
int command_report(struct options *options);
int command_diff(struct options *options);
int command_help(void);
int command_version(void);
