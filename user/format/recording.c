// Reads a recording, line by line.
#include "format/recording.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/json_read.h"
#include "format/lines.h"
#include "util/log.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_DAMAGED_LINES 20
#define HOW_TO_RECORD "make a recording with gcpausesnoop -o FILE"

struct reader {
    const char *name;
    const struct record_sink *sink;
    struct lines *lines;
    long line_number;
    long records;
    int damaged_lines;
    bool is_cut_off;
    struct record summary; // held until the next record, if its type says so
};

// The next line that is not blank, from its first character.
static const char *next_line(struct reader *reader, size_t *length)
{
    for (const char *line; (line = lines_next(reader->lines, length));) {
        reader->line_number++;
        size_t start = strlen(BYTE_ORDER_MARK);
        if (*length < start || memcmp(line, BYTE_ORDER_MARK, start) != 0)
            start = 0;
        while (start < *length && line[start] && strchr(" \t\r\n", line[start]))
            start++;
        if ((*length -= start))
            return line + start;
    }
    return NULL;
}

// How the logs of JDK 9 and later, and of JDK 8, begin.
static bool looks_like_gc_log(const char *line, size_t length)
{
    static const char *const signs[] = {"][gc",        "][safepoint",       "[GC", "[Full GC",
                                        "Server VM (", "{Heap before",      "GC(", "Safepoint \"",
                                        "] Using ",    "Application time: "};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (memmem(line, length, signs[i], strlen(signs[i])))
            return true;
    return false;
}

// A summary comes before its `detach`, and yet its findings depend on how the process ended. `next` may be
// NULL.
static void release_summary(struct reader *reader, const struct record *next)
{
    struct record *held = &reader->summary;
    if (held->type != RECORD_SUMMARY)
        return;
    if (next && next->type == RECORD_DETACH && next->pid.value == held->pid.value &&
        text_equals(next->host, held->host))
        held->summary.detach = next;
    record_send(reader->sink, held);
    record_free(held);
    *held = record_of_type(RECORD_START);
}

static void deliver(struct reader *reader, struct record *record)
{
    release_summary(reader, record);
    if (record->type != RECORD_SUMMARY) {
        record_send(reader->sink, record);
        return;
    }
    reader->summary = *record;
    record->arena = (struct arena){0};
}

// Returns false if the rest of the file cannot be read.
static bool read_record(struct reader *reader, const char *line, size_t length)
{
    AUTO_RECORD struct record record = record_of_type(RECORD_START);
    const char *problem = NULL;
    enum json_read_result result = json_read_record(line, length, &record, &problem);
    if (record.type == RECORD_START && record.start.schema.value > RECORD_SCHEMA)
        return log_error("%s has schema %" PRId64
                         ", and this version reads up to %d; use a newer gcpausesnoop",
                         reader->name, record.start.schema.value, RECORD_SCHEMA);
    if (result == JSON_READ_OK)
        deliver(reader, &record);
    if (!problem) {
        reader->records++;
        return true;
    }
    if (!reader->records && looks_like_gc_log(line, length))
        return log_error("%s is a GC log, not a recording; " HOW_TO_RECORD, reader->name);
    // A piece from the middle of a recording starts with the end of a record.
    if (!reader->records && line[0] != '{' && !memmem(line, length, "\":", 2))
        return log_error("%s is not a recording; " HOW_TO_RECORD, reader->name);
    if (result == JSON_READ_NOT_JSON && line[length - 1] != '\n') {
        reader->is_cut_off = true;
        return true;
    }
    log_error("%s:%ld: %s", reader->name, reader->line_number, problem);
    return ++reader->damaged_lines < MAX_DAMAGED_LINES ||
           log_error("%s: stopped after %d damaged lines", reader->name, MAX_DAMAGED_LINES);
}

static bool read_lines(struct reader *reader)
{
    size_t length;
    for (const char *line; (line = next_line(reader, &length));)
        if (!read_record(reader, line, length))
            return false;
    enum lines_end end = lines_end(reader->lines);
    long last_line = reader->line_number + !reader->is_cut_off;
    if (end == LINES_UNREADABLE)
        return log_error("cannot read %s: %s", reader->name, strerror(errno));
    if (end == LINES_TOO_LONG)
        return log_error("%s:%ld: the line is longer than the limit of 1 MiB", reader->name, last_line);
    if (end == LINES_GZIP_DAMAGED)
        return log_error("%s:%ld: the gzip data is damaged, and the rest cannot be read", reader->name,
                         last_line);
    if (end == LINES_GZIP_CUT_OFF || reader->is_cut_off)
        log_notice("%s:%ld: warning: the last line is cut off, and was left out", reader->name, last_line);
    if (!reader->records && !reader->damaged_lines)
        return log_error("%s holds no records; " HOW_TO_RECORD, reader->name);
    return !reader->damaged_lines;
}

bool recording_read(const char *path, const struct record_sink *sink)
{
    bool is_input = text_equals(path, "-");
    AUTO_CLOSE int fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    const char *name = is_input ? "standard input" : path;
    if (fd < 0)
        return log_error("cannot open %s: %s", name, strerror(errno));
    AUTO_LINES struct lines *lines = lines_new(fd);
    struct reader reader = {.name = name, .sink = sink, .lines = lines};
    bool is_sound = read_lines(&reader);
    release_summary(&reader, NULL);
    return is_sound;
}

bool recording_is_at(const char *path)
{
    struct stat file;
    if (stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_LINES struct lines *lines = lines_new(fd);
    AUTO_RECORD struct record record = record_of_type(RECORD_START);
    size_t length;
    const char *problem, *line = next_line(&(struct reader){.lines = lines}, &length);
    return line && json_read_record(line, length, &record, &problem) <= JSON_READ_UNKNOWN_TYPE;
}

void recording_skim(const char *path, const struct record_sink *sink)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    AUTO_LINES struct lines *lines = lines_new(fd);
    struct reader reader = {.lines = lines};
    size_t length;
    for (const char *problem, *line;
         reader.damaged_lines < MAX_DAMAGED_LINES && (line = next_line(&reader, &length));) {
        AUTO_RECORD struct record record = record_of_type(RECORD_START);
        enum json_read_result result = json_read_record(line, length, &record, &problem);
        if (result == JSON_READ_OK)
            record_send(sink, &record);
        reader.damaged_lines += result > JSON_READ_UNKNOWN_TYPE;
    }
}
