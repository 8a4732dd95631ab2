// Reads a recording, line by line.
#include "format/recording.h"

#include <errno.h>
#include <inttypes.h>

#include "format/json_read.h"
#include "util/log.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define MAX_DAMAGED_LINES 20

struct reader {
    const char *name;
    const struct record_sink *sink;
    long line_number;
    long records;
    int damaged_lines;
};

// Returns false if the rest of the file cannot be read.
static bool read_record(struct reader *reader, const char *line, size_t length)
{
    AUTO_RECORD struct record record = record_of_type(RECORD_START);
    const char *problem = NULL;
    enum json_read_result result = json_read_record(line, length, &record, &problem);
    if (result == JSON_READ_OK && record.type == RECORD_START && record.start.schema.value > RECORD_SCHEMA)
        return log_error("%s has schema %" PRId64
                         ", and this version reads up to %d; use a newer gcpausesnoop",
                         reader->name, record.start.schema.value, RECORD_SCHEMA);
    if (result == JSON_READ_OK)
        record_send(reader->sink, &record);
    if (!problem) {
        reader->records++;
        return true;
    }
    if (!reader->records && line[0] != '{')
        return log_error("%s is not a recording; make one with gcpausesnoop --json", reader->name);
    if (result == JSON_READ_NOT_JSON && line[length - 1] != '\n') {
        log_error("%s:%ld: warning: the last line is cut off, and was left out", reader->name,
                  reader->line_number);
        return true;
    }
    log_error("%s:%ld: %s", reader->name, reader->line_number, problem);
    return ++reader->damaged_lines < MAX_DAMAGED_LINES ||
           log_error("%s: stopped after %d damaged lines", reader->name, MAX_DAMAGED_LINES);
}

// Unlike getline() it has a limit, and unlike fgets() it counts NUL bytes.
static size_t read_line(FILE *file, char *line)
{
    size_t length = 0;
    for (int byte = 0;
         byte != '\n' && length <= RECORDING_MAX_LINE_BYTES && (byte = getc_unlocked(file)) != EOF;)
        line[length++] = (char)byte;
    line[length] = '\0';
    return length;
}

static bool read_lines(struct reader *reader, FILE *file)
{
    AUTO_FREE char *line = must(malloc(RECORDING_MAX_LINE_BYTES + 2));
    for (size_t length; (length = read_line(file, line));) {
        reader->line_number++;
        if (length > RECORDING_MAX_LINE_BYTES)
            return log_error("%s:%ld: the line is longer than the limit of 1 MiB", reader->name,
                             reader->line_number);
        size_t start = text_starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
        start += strspn(line + start, " \t\r\n");
        if (start < length && !read_record(reader, line + start, length - start))
            return false;
    }
    if (ferror(file))
        return log_error("cannot read %s: %s", reader->name, strerror(errno));
    if (!reader->records && !reader->damaged_lines)
        return log_error("%s holds no records; make a recording with gcpausesnoop --json", reader->name);
    return !reader->damaged_lines;
}

bool recording_read(const char *path, const struct record_sink *sink)
{
    if (text_equals(path, "-"))
        return read_lines(&(struct reader){.name = "standard input", .sink = sink}, stdin);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    if (!file)
        return log_error("cannot open %s: %s", path, strerror(errno));
    return read_lines(&(struct reader){.name = path, .sink = sink}, file);
}
