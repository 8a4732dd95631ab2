// Messages for the user: one line each on standard error, safe for a terminal.
#pragma once

#include "util/base.h"

void log_set_verbose(bool verbose);

// Always returns false, so that a function can report and fail in one statement.
bool log_error(const char *format, ...) PRINTF_LIKE(1);
void log_notice(const char *format, ...) PRINTF_LIKE(1);
void log_verbose(const char *format, ...) PRINTF_LIKE(1);
