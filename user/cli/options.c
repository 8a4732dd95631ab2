// The command line.
#include "cli/options.h"

#include <getopt.h>
#include <limits.h>
#include <math.h>

#include "model/record.h"
#include "output/http.h"
#include "runtime/runtime.h"
#include "util/log.h"

#define DIGITS "0123456789"
#define MAX_TIME_NS (NS_PER_S * 3600 * 24 * 365 * 100)
#define MIN_INTERVAL_NS (10 * NS_PER_MS)
#define DEFAULT_RUNTIMES "jvm,dotnet"
#define LIVE (ACTION_TRACE | ACTION_TOP)
#define RECORDED (ACTION_REPORT | ACTION_DIFF)
#define ANY_ACTION (LIVE | RECORDED | ACTION_LIST)

enum {
    OPTION_MIN = UCHAR_MAX + 1,
    OPTION_RUNTIME,
    OPTION_PHASES,
    OPTION_DETAILS,
    OPTION_SLOW,
    OPTION_CHECK,
    OPTION_STALL,
    OPTION_STALL_CYCLE,
    OPTION_NO_LOCKS,
    OPTION_LIGHT,
    OPTION_LOCK_PROBE,
    OPTION_JSON,
    OPTION_FORMAT,
    OPTION_APPEND,
    OPTION_LISTEN,
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_AT,
};

static const struct option_row {
    const char *name;
    int key;
    bool takes_value;
    enum action actions;
} option_rows[] = {
    {"pid", 'p', true, ANY_ACTION},
    {"cgroup", 'c', true, ANY_ACTION},
    {"name", 'n', true, ANY_ACTION},
    {"workload", 'w', true, ANY_ACTION},
    {"runtime", OPTION_RUNTIME, true, LIVE | ACTION_LIST},
    {"duration", 'd', true, LIVE},
    {"interval", 'i', true, ACTION_TRACE},
    {"min", OPTION_MIN, true, ACTION_TRACE | ACTION_REPORT},
    {"phases", OPTION_PHASES, false, ACTION_TRACE | ACTION_REPORT},
    {"details", OPTION_DETAILS, false, ACTION_TRACE | RECORDED},
    {"slow", OPTION_SLOW, true, LIVE | RECORDED},
    {"check", OPTION_CHECK, false, LIVE | RECORDED},
    {"stall", OPTION_STALL, true, LIVE},
    {"stall-cycle", OPTION_STALL_CYCLE, true, LIVE},
    {"no-locks", OPTION_NO_LOCKS, false, LIVE},
    {"light", OPTION_LIGHT, false, LIVE},
    {"lock-probe", OPTION_LOCK_PROBE, true, LIVE},
    {"json", OPTION_JSON, false, ANY_ACTION & ~ACTION_TOP},
    {"format", OPTION_FORMAT, true, ACTION_REPORT},
    {"output", 'o', true, LIVE | ACTION_REPORT},
    {"append", OPTION_APPEND, false, LIVE},
    {"listen", OPTION_LISTEN, true, LIVE},
    {"since", OPTION_SINCE, true, RECORDED},
    {"until", OPTION_UNTIL, true, RECORDED},
    {"at", OPTION_AT, true, RECORDED},
    {"quiet", 'q', false, ACTION_TRACE | ACTION_REPORT},
    {"verbose", 'v', false, ANY_ACTION},
    {"version", 'V', false, ANY_ACTION},
    {"help", 'h', false, ANY_ACTION},
};

const char *options_parse_time(const char *text, int64_t bare_unit_ns, int64_t *ns)
{
    const struct {
        const char *name;
        int64_t ns;
    } units[] = {{"us", NS_PER_US},    {"ms", NS_PER_MS},      {"s", NS_PER_S},
                 {"m", 60 * NS_PER_S}, {"h", 3600 * NS_PER_S}, {"", bare_unit_ns}};
    char *unit;
    double number = strtod(text, &unit);
    if (unit == text || unit != text + strspn(text, DIGITS "."))
        return "is not a time; give a number and a unit, such as 500us or 1.5s";
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (!text_equals(unit, units[i].name))
            continue;
        if (!units[i].ns)
            return "needs a unit; add us, ms, s, m or h";
        if (number * (double)units[i].ns > (double)MAX_TIME_NS)
            return "is too long; the limit is 100 years";
        *ns = llround(number * (double)units[i].ns);
        return NULL;
    }
    return "has an unknown unit; use us, ms, s, m or h";
}

static bool take_time(const char *option, const char *text, int64_t bare_unit_ns, int64_t least_ns,
                      int64_t *ns)
{
    const char *problem = options_parse_time(text, bare_unit_ns, ns);
    if (problem)
        return log_error("--%s: \"%s\" %s", option, text, problem);
    return *ns >= least_ns || log_error("--%s: \"%s\" is too short; give at least %dms", option, text,
                                        (int)(least_ns / NS_PER_MS));
}

static bool take_pids(struct options *options, const char *text)
{
    AUTO_FREE char *copy = must(strdup(text));
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        long pid = strtol(word, NULL, 10);
        if (word[strspn(word, DIGITS)] || pid <= 0 || pid > INT_MAX)
            return log_error("--pid: \"%s\" is not a pid; give positive numbers, separated by commas", word);
        struct scope *scope = &options->settings.scope;
        if (!scope->pids.count || !scope_admits_pid(scope, (pid_t)pid))
            *list_append(&options->arena, &scope->pids) = (pid_t)pid;
    }
    return true;
}

static bool take_regex(struct options *options, const char *option, const char *pattern,
                       const regex_t **filter)
{
    regex_t *regex = arena_allocate(&options->arena, sizeof(*regex));
    *filter = regex;
    int error = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
    if (!error)
        return true;
    char cause[128];
    regerror(error, regex, cause, sizeof(cause));
    return log_error("--%s: bad regex \"%s\": %s; use POSIX extended syntax", option, pattern, cause);
}

static const char *runtime_names(struct arena *arena)
{
    const char *names = NULL;
    for (const struct runtime *const *runtime = runtimes; *runtime; runtime++)
        names = names ? arena_printf(arena, "%s,%s", names, (*runtime)->name) : (*runtime)->name;
    return names;
}

static bool take_runtimes(struct options *options, const char *text)
{
    AUTO_FREE char *copy = must(strdup(text));
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        const struct runtime *runtime = runtime_named(word);
        if (runtime)
            *list_append(&options->arena, &options->settings.scope.runtimes) = runtime->name;
        else if (text_equals(word, "all"))
            options->all_runtimes = true;
        else
            return log_error("--runtime: unknown runtime \"%s\"; use all, or any of %s", word,
                             runtime_names(&options->arena));
    }
    return true;
}

// Hosts have many programs in the other runtimes that nobody means to trace, such as their container engine.
static void settle_runtimes(struct options *options)
{
    struct scope *scope = &options->settings.scope;
    if (options->all_runtimes)
        scope->runtimes.count = 0;
    else if (!scope->runtimes.count && !scope->pids.count && !scope->only_descendants)
        scope->has_default_runtimes = take_runtimes(options, DEFAULT_RUNTIMES);
}

static const struct {
    const char *name;
    struct format *(*create)(void);
} formats[] = {
    {"json", json_format_new},
    {"html", html_format_new},
    {"trace", trace_format_new},
    {"folded", folded_format_new},
};

// NULL for an unknown name, and for "text", which needs a style.
static format_constructor format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (text_equals(formats[i].name, name))
            return formats[i].create;
    return NULL;
}

static void take_switch(struct options *options, int key)
{
    struct trace_settings *settings = &options->settings;
    switch (key) {
    case OPTION_NO_LOCKS:
        settings->lock_source = LOCKS_OFF;
        break;
    case OPTION_LIGHT:
        settings->is_light = true;
        break;
    case OPTION_PHASES:
        options->phases = true;
        break;
    case OPTION_DETAILS:
        options->details = true;
        break;
    case OPTION_CHECK:
        settings->checks = true;
        break;
    case OPTION_JSON:
        settings->json = true;
        options->format = json_format_new;
        break;
    case OPTION_APPEND:
        settings->appends = true;
        break;
    case 'q':
        settings->thinning.quiet = true;
        break;
    case 'v':
        options->verbose = true;
        break;
    default:
        options->action = key == 'V' ? ACTION_VERSION : ACTION_HELP;
    }
}

static bool take_option(struct options *options, const struct option_row *row, const char *value)
{
    struct trace_settings *settings = &options->settings;
    switch (row->key) {
    case 'p':
        return take_pids(options, value);
    case 'c':
        options->cgroup = value;
        return *value || log_error("--cgroup: the path is empty; give a cgroup's path");
    case 'n':
        return take_regex(options, row->name, value, &settings->scope.name);
    case 'w':
        return take_regex(options, row->name, value, &settings->scope.workload);
    case OPTION_RUNTIME:
        return take_runtimes(options, value);
    case 'd':
        return take_time(row->name, value, NS_PER_S, NS_PER_MS, &settings->duration_ns);
    case 'i':
        return take_time(row->name, value, NS_PER_S, MIN_INTERVAL_NS, &settings->interval_ns);
    case OPTION_MIN:
        return take_time(row->name, value, 0, 0, &settings->thinning.min_ns);
    case OPTION_FORMAT:
        options->format = format_named(value);
        return options->format || text_equals(value, "text") ||
               log_error("--format: unknown format \"%s\"; use text, json, html, trace or folded", value);
    case OPTION_SLOW:
        settings->slow_ns.known = true;
        return take_time(row->name, value, 0, NS_PER_MS, &settings->slow_ns.value);
    case OPTION_STALL:
        return take_time(row->name, value, 0, NS_PER_MS, &settings->stall_ns);
    case OPTION_STALL_CYCLE:
        return take_time(row->name, value, 0, NS_PER_MS, &settings->stall_cycle_ns);
    case OPTION_LOCK_PROBE:
        if (settings->lock_source != LOCKS_OFF)
            settings->lock_source =
                text_equals(value, "futex") ? LOCKS_FROM_FUTEX_CALLS : LOCKS_FROM_SCHEDULER;
        return text_equals(value, "futex") || text_equals(value, "sched") ||
               log_error("--lock-probe: unknown source \"%s\"; use sched or futex", value);
    case 'o':
        settings->output = value;
        return (*value && !text_equals(value, "-")) ||
               log_error("--output: give a file's name; for JSON on standard output, use --json");
    case OPTION_LISTEN:
        return http_parse_address(value, &settings->listen) ||
               log_error("--listen: \"%s\" is not [ADDR:]PORT; give 9747, 0.0.0.0:9747 or [::1]:9747", value);
    case OPTION_SINCE:
    case OPTION_UNTIL:
    case OPTION_AT:
        *(row->key == OPTION_AT      ? &options->at
          : row->key == OPTION_SINCE ? &options->since
                                     : &options->until) = value;
        return true;
    default:
        take_switch(options, row->key);
        return true;
    }
}

struct parser {
    struct option long_options[COUNT_OF(option_rows) + 1];
    char short_options[2 * COUNT_OF(option_rows) + 3];
    LIST_OF(char *) words; // the arguments that are not options
    bool given[COUNT_OF(option_rows)];
};

static void prepare(struct parser *parser)
{
    // '-' hands over the other words in order, and ':' tells a missing value from an unknown option.
    char *next = stpcpy(parser->short_options, "-:");
    for (size_t i = 0; i < COUNT_OF(option_rows); i++) {
        const struct option_row *row = &option_rows[i];
        parser->long_options[i] = (struct option){row->name, row->takes_value, NULL, row->key};
        if (row->key > UCHAR_MAX)
            continue;
        *next++ = (char)row->key;
        if (row->takes_value)
            *next++ = ':';
    }
    optind = 0;
}

static bool take_options(struct parser *parser, struct options *options, int argc, char *argv[])
{
    for (int key; !options->action &&
                  (key = getopt_long(argc, argv, parser->short_options, parser->long_options, NULL)) != -1;) {
        if (key == ':')
            return log_error("%s needs a value; see gcpausesnoop --help", argv[optind - 1]);
        if (key == '?' && optopt && !text_starts_with(argv[optind - 1], "--"))
            return log_error("unknown option -%c; see gcpausesnoop --help", optopt);
        if (key == '?')
            return log_error("unknown option %s; see gcpausesnoop --help", argv[optind - 1]);
        if (key == 1)
            *list_append(&options->arena, &parser->words) = optarg;
        for (size_t i = 0; i < COUNT_OF(option_rows); i++) {
            parser->given[i] |= option_rows[i].key == key;
            if (option_rows[i].key == key && !take_option(options, &option_rows[i], optarg))
                return false;
        }
    }
    return true;
}

static bool take_files(struct parser *parser, struct options *options, char *const *rest)
{
    text_list *files = &options->files;
    for (size_t i = 1; i < parser->words.count; i++)
        *list_append(&options->arena, files) = parser->words.items[i];
    for (; rest && *rest; rest++)
        *list_append(&options->arena, files) = *rest;
    if (options->action == ACTION_REPORT && options->at && (options->since || options->until))
        return log_error("--at cannot be used with --since or --until; give a moment or a window");
    if (options->action == ACTION_DIFF && !options->at)
        return files->count == 2 || log_error("diff needs BEFORE and AFTER, each a file, a directory or a "
                                              "pattern in quotes; or give --at TIME and any files");
    return files->count ||
           log_error("%s needs a file to read; \"-\" is standard input", parser->words.items[0]);
}

// `rest` is what follows "--", if that was given.
static bool take_action(struct parser *parser, struct options *options, char *const *rest)
{
    const char *word = parser->words.count ? parser->words.items[0] : NULL;
    if (text_equals(word, "report") || text_equals(word, "diff")) {
        options->action = text_equals(word, "diff") ? ACTION_DIFF : ACTION_REPORT;
        return take_files(parser, options, rest);
    }
    if (text_equals(word, "list") || text_equals(word, "top")) {
        options->action = text_equals(word, "top") ? ACTION_TOP : ACTION_LIST;
        return (parser->words.count == 1 && !rest) ||
               log_error("%s takes no arguments; choose with -p, -c, -n or -w", word);
    }
    if (word)
        return log_error("unknown command \"%s\"; use top, list, report or diff, -p for a pid, or -- before "
                         "a program to run",
                         word);
    options->action = ACTION_TRACE;
    options->settings.command = rest;
    options->settings.scope.only_descendants = rest;
    if (rest && options->settings.scope.pids.count)
        return log_error("-p cannot be used with a command to run; give one or the other");
    return !rest || *rest || log_error("nothing follows \"--\"; give a command to run");
}

bool options_parse(struct options *options, int argc, char *argv[])
{
    struct parser parser = {0};
    prepare(&parser);
    options->settings.stall_ns = NS_PER_S;
    options->settings.stall_cycle_ns = 10 * NS_PER_S;
    if (!take_options(&parser, options, argc, argv))
        return false;
    if (options->action)
        return true;
    if (!take_action(&parser, options, text_equals(argv[optind - 1], "--") ? argv + optind : NULL))
        return false;
    for (size_t i = 0; i < COUNT_OF(option_rows); i++)
        if (parser.given[i] && !(option_rows[i].actions & options->action))
            return log_error("--%s does not apply to %s; see gcpausesnoop --help", option_rows[i].name,
                             parser.words.count ? parser.words.items[0] : "tracing");
    if (options->action & (LIVE | ACTION_LIST))
        settle_runtimes(options);
    if (options->settings.is_light && options->settings.lock_source == LOCKS_FROM_FUTEX_CALLS)
        return log_error("--light cannot be used with --lock-probe futex, which slows every system call");
    return !options->settings.appends || options->settings.output ||
           log_error("--append needs a file; give one with -o");
}
