// What glibc has and musl lacks, as far as the JVM and .NET need it to start. It is preloaded.
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// NOLINTBEGIN: the names and the signatures are glibc's
#define GLIBC_VERSION_NAME 2
#define MOST_CPU_SET_BYTES 1024

// clang-format off
unsigned __cpu_model[4];
char __libc_single_threaded;
void *dlsym(void *library, const char *name);

int __getpagesize(void) { return getpagesize(); }
int __isnan(double number) { return isnan(number); }
int __isnanf(float number) { return isnan(number); }
void *__rawmemchr(const void *bytes, int byte) { return memchr(bytes, byte, (size_t)-1 / 2); }
void *__sched_cpualloc(void) { return calloc(1, MOST_CPU_SET_BYTES); }
void __sched_cpufree(void *set) { free(set); }
char *__strdup(const char *text) { return strdup(text); }
char *__strtok_r(char *text, const char *separators, char **rest) { return strtok_r(text, separators, rest); }
void *dlvsym(void *library, const char *name) { return dlsym(library, name); }
int malloc_trim(void) { return 0; }
unsigned arc4random(void) { return random(); }
size_t __strftime_l(char *out, size_t size, const char *form, const struct tm *time) { return strftime(out, size, form, time); }
int __cxa_thread_atexit_impl(void) { return 0; }
int _dl_find_object(void) { return -1; }
int __cpu_indicator_init(void) { return 0; }
// clang-format on

int __vsnprintf_chk(char *out, size_t size, int level, size_t room, const char *form, va_list arguments)
{
    (void)level, (void)room;
    return vsnprintf(out, size, form, arguments);
}

int __snprintf_chk(char *out, size_t size, int level, size_t room, const char *form, ...)
{
    va_list arguments;
    va_start(arguments, form);
    int length = __vsnprintf_chk(out, size, level, room, form, arguments);
    va_end(arguments);
    return length;
}

size_t confstr(int name, char *out, size_t size)
{
    return snprintf(out, size, "%s", name == GLIBC_VERSION_NAME ? "glibc 2.17" : "NPTL 2.17") + 1;
}
// NOLINTEND
