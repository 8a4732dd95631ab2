// The COMMAND that we run and trace. It is the only process that we ever signal.
#pragma once

#include <signal.h>
#include <sys/resource.h>

#include "util/base.h"

// What we have changed about ourselves, and the command should get as it was.
struct inheritance {
    sigset_t signal_mask;
    struct rlimit open_files;
};

struct command {
    pid_t pid;  // 0 before it starts and after it ends
    int status; // as a shell would give it
};

// Runs it as the user who called sudo. Reports its own failure.
bool command_start(struct command *command, char *const arguments[], bool stdout_to_stderr,
                   const struct inheritance *inheritance);
void command_signal(const struct command *command, int signal_number);

// Collects every child that has ended. True if the command is among them.
bool command_reap(struct command *command);
