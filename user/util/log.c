// Messages for the user on standard error.
#include "util/log.h"

#include <stdarg.h>

#include "util/unicode.h"

static bool verbose_enabled;

void log_set_verbose(bool verbose)
{
    verbose_enabled = verbose;
}

static void log_line(const char *format, va_list arguments)
{
    char line[1024];
    vsnprintf(line, sizeof(line), format, arguments);
    flockfile(stderr);
    fputs("gcpausesnoop: ", stderr);
    unicode_print(stderr, line);
    fputc('\n', stderr);
    funlockfile(stderr);
}

bool log_error(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line(format, arguments);
    va_end(arguments);
    return false;
}

void log_notice(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    log_line(format, arguments);
    va_end(arguments);
}

void log_verbose(const char *format, ...)
{
    if (!verbose_enabled)
        return;
    va_list arguments;
    va_start(arguments, format);
    log_line(format, arguments);
    va_end(arguments);
}
