// The recordings that `report` and `diff` read.
#include "cli/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/selection.h"
#include "findings/engine.h"
#include "format/recording.h"
#include "util/clock.h"
#include "util/log.h"

// A pipe can be read only once, so its bytes go to a file that has no name, and that is read in its place.
static bool make_rereadable(const char **path, struct arena *arena)
{
    bool is_input = text_equals(*path, "-");
    struct stat file;
    if (!is_input && (stat(*path, &file) != 0 || !S_ISFIFO(file.st_mode)))
        return true;
    AUTO_FCLOSE FILE *from = is_input ? fdopen(dup(STDIN_FILENO), "r") : fopen(*path, "re");
    AUTO_FCLOSE FILE *copy = from ? tmpfile() : NULL;
    char bytes[BUFSIZ];
    for (size_t size; copy && !ferror(copy) && (size = fread(bytes, 1, sizeof(bytes), from));)
        fwrite(bytes, 1, size, copy);
    if (!copy || ferror(from) || fflush(copy) != 0 || ferror(copy))
        return log_error("cannot keep a copy of %s, to find its date: %s; give the date with the time",
                         is_input ? "standard input" : *path, strerror(errno));
    rewind(copy);
    if (is_input)
        dup2(fileno(copy), STDIN_FILENO);
    else
        *path = arena_printf(arena, "/proc/self/fd/%d", dup(fileno(copy)));
    return true;
}

static void widen(void *span_to_widen, const struct record *record)
{
    struct time_span *span = span_to_widen;
    // These can be from long before the file, if it follows a rotation.
    bool looks_back = (record->type == RECORD_ATTACH && record->attach.repeated.value) ||
                      record->type == RECORD_SUMMARY || record->type == RECORD_FINDING;
    if (!looks_back || span->from_us == INT64_MAX)
        span->from_us = MIN(span->from_us, record->time_us);
    span->to_us = MAX(span->to_us, record->time_us + record_length_ns(record).value / NS_PER_US);
}

static bool find_span(struct options *options, struct time_span *span)
{
    struct time_span found = TIME_SPAN_EMPTY;
    list_for_each (file, &options->files) {
        if (!make_rereadable(file, &options->arena))
            return false;
        recording_skim(text_equals(*file, "-") ? "/proc/self/fd/0" : *file,
                       &(struct record_sink){widen, &found});
    }
    // Otherwise the reading that follows says what is wrong with them.
    if (found.from_us <= found.to_us)
        *span = found;
    return true;
}

bool inputs_place_times(struct options *options)
{
    int64_t now_us = clock_wall_us(clock_now_ns());
    struct time_span span = {now_us, now_us};
    struct typed_time since = {0}, until = {INT64_MAX, 0};
    const struct {
        const char *option, *text;
        struct typed_time *time;
    } times[] = {{"since", options->since, &since},
                 {"until", options->until, &until},
                 {"at", options->at, &options->moment}};
    bool has_span = false;
    for (size_t i = 0; i < COUNT_OF(times); i++) {
        if (!times[i].text)
            continue;
        if (!has_span && typed_time_lacks_date(times[i].text) && !(has_span = find_span(options, &span)))
            return false;
        const char *problem = typed_time_parse(times[i].text, now_us, span, times[i].time);
        if (problem)
            return log_error("--%s: \"%s\" %s", times[i].option, times[i].text, problem);
    }
    options->window = (struct window){since.from_us, until.from_us};
    return since.from_us < until.from_us || log_error("--until must be later than --since");
}

bool inputs_expand(const char *word, text_list *files, struct arena *arena)
{
    struct stat file;
    bool exists = stat(word, &file) == 0, is_directory = exists && S_ISDIR(file.st_mode);
    if (!is_directory && (exists || !strpbrk(word, "*?["))) {
        *list_append(arena, files) = word;
        return true;
    }
    char *pattern = arena_allocate(arena, 2 * strlen(word) + sizeof("/*")), *end = pattern;
    for (const char *letter = word; *letter; *end++ = *letter++)
        if (is_directory && strchr("*?[\\", *letter))
            *end++ = '\\';
    stpcpy(end, is_directory ? "/*" : "");
    glob_t matches = {0};
    size_t before = files->count;
    glob(pattern, 0, NULL, &matches);
    for (size_t i = 0; i < matches.gl_pathc; i++)
        if (!is_directory || recording_is_at(matches.gl_pathv[i]))
            *list_append(arena, files) = arena_text(arena, matches.gl_pathv[i]);
    globfree(&matches);
    return files->count > before ||
           log_error(is_directory ? "there is no recording in %s" : "no file matches %s", word);
}

struct reading {
    struct selection selection;
    struct time_span *span;
};

static void select_record(void *context, const struct record *record)
{
    struct reading *reading = context;
    widen(reading->span, record);
    selection_add(&reading->selection, record);
}

static void look_for_findings(void *engine, const struct record *record)
{
    engine_add(engine, record);
}

bool inputs_read(const struct options *options, const text_list *files, struct record_sink next,
                 struct time_span *span)
{
    struct engine *engine = engine_new(options->settings.slow_ns, false, next);
    struct reading reading = {
        {.scope = &options->settings.scope, .cgroup = options->cgroup, .next = {look_for_findings, engine}},
        span};
    bool all_read = true;
    list_for_each (file, files)
        all_read &= recording_read(*file, &(struct record_sink){select_record, &reading});
    selection_clear(&reading.selection);
    engine_finish(engine);
    return all_read;
}
