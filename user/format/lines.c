// The lines of a file that may be gzipped. Not gzgets(), which silently ends at plain text that follows
// gzip, as `cat` of rotated recordings gives.
#include "format/lines.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

#define CHUNK_BYTES (64 << 10)
#define GZIP_MAGIC "\x1f\x8b\x08"
#define GZIP_MAGIC_BYTES 3
#define GZIP_ONLY (16 + MAX_WBITS)

struct lines {
    int fd;
    enum lines_end end;
    bool input_ended;
    bool in_gzip;
    z_stream stream; // its input is ours, whether or not that is gzip
    size_t start;    // of the text that has not been given out
    size_t size;
    Bytef input[CHUNK_BYTES];
    char text[LINES_MAX_BYTES + CHUNK_BYTES + 1];
};

struct lines *lines_new(int fd)
{
    struct lines *lines = allocate_zeroed(sizeof(*lines));
    lines->fd = fd;
    lines->stream.next_in = lines->input;
    must(inflateInit2(&lines->stream, GZIP_ONLY) == Z_OK ? lines : NULL);
    return lines;
}

void lines_free(struct lines **lines)
{
    inflateEnd(&(*lines)->stream);
    free(*lines);
}

static void read_input(struct lines *lines)
{
    z_stream *stream = &lines->stream;
    stream->next_in = memmove(lines->input, stream->next_in, stream->avail_in);
    ssize_t count = read(lines->fd, lines->input + stream->avail_in, CHUNK_BYTES - stream->avail_in);
    if (count < 0 && errno != EINTR)
        lines->end = LINES_UNREADABLE;
    lines->input_ended = !count;
    stream->avail_in += MAX(count, 0);
}

static void take_gzip(struct lines *lines)
{
    z_stream *stream = &lines->stream;
    stream->next_out = (Bytef *)lines->text + lines->size;
    stream->avail_out = CHUNK_BYTES;
    int result = inflate(stream, Z_NO_FLUSH);
    lines->size += CHUNK_BYTES - stream->avail_out;
    lines->in_gzip = result != Z_STREAM_END;
    if (result == Z_BUF_ERROR && lines->input_ended)
        lines->end = LINES_GZIP_CUT_OFF;
    else if (result != Z_OK && result != Z_STREAM_END && result != Z_BUF_ERROR)
        lines->end = LINES_GZIP_DAMAGED;
}

static void take_plain(struct lines *lines)
{
    z_stream *stream = &lines->stream;
    const Bytef *gzip = memmem(stream->next_in, stream->avail_in, GZIP_MAGIC, GZIP_MAGIC_BYTES);
    // The last bytes may be the start of a magic number.
    size_t held = lines->input_ended ? 0 : MIN(stream->avail_in, GZIP_MAGIC_BYTES - 1);
    size_t count = gzip ? (size_t)(gzip - stream->next_in) : stream->avail_in - held;
    memcpy(lines->text + lines->size, stream->next_in, count);
    lines->size += count;
    stream->next_in += count;
    stream->avail_in -= count;
    lines->in_gzip = gzip && inflateReset(stream) == Z_OK;
    if (!gzip && lines->input_ended)
        lines->end = LINES_WHOLE;
}

const char *lines_next(struct lines *lines, size_t *length)
{
    for (size_t searched = 0;;) {
        const char *line = lines->text + lines->start;
        size_t waiting = lines->size - lines->start;
        const char *newline = memchr(line + searched, '\n', waiting - searched);
        *length = newline ? (size_t)(newline + 1 - line) : waiting;
        if (*length > LINES_MAX_BYTES) {
            lines->end = LINES_TOO_LONG;
            return NULL;
        }
        if (newline || lines->end) {
            lines->start += *length;
            return *length ? line : NULL;
        }
        if (lines->start)
            memmove(lines->text, line, waiting);
        lines->start = 0;
        lines->size = searched = waiting;
        if (lines->stream.avail_in < GZIP_MAGIC_BYTES && !lines->input_ended)
            read_input(lines);
        if (!lines->end)
            (lines->in_gzip ? take_gzip : take_plain)(lines);
    }
}

enum lines_end lines_end(const struct lines *lines)
{
    return lines->end;
}
