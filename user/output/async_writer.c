// Writes records from a thread of its own.
#include "output/async_writer.h"

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>
#include <unistd.h>

#include "model/thinning.h"
#include "util/clock.h"
#include "util/log.h"
#include "util/queue.h"

// Summaries and the like have room that events cannot take.
#define MAX_EVENT_BYTES (4 << 20)
#define MAX_QUEUED_BYTES (16 << 20)
#define MAX_GATHERED_BYTES (256 << 10)

struct chunk {
    int64_t records; // that are lost if it is not written
    int64_t reopens;
    char bytes[];
};

struct async_writer {
    struct destination *destination;
    struct format *format;
    struct queue queue;
    pthread_t thread;
    atomic_int error;
    atomic_int first_error;
    _Atomic int64_t writes;
    _Atomic int64_t dropped; // since the latest `lost` record
    char *host;
};

// What the thread has taken from the queue, and not written yet.
struct batch {
    FILE *out;
    char *bytes;
    size_t size;
    int64_t records;
    int64_t due_ns;
};

static int write_to_standard_output(struct destination *destination, const char *bytes, size_t size)
{
    (void)destination;
    while (size) {
        ssize_t written = write(STDOUT_FILENO, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

struct destination *async_writer_standard_output(void)
{
    static struct destination output = {.lost_name = "output", .write = write_to_standard_output};
    return &output;
}

static void note_result(struct async_writer *writer, int error)
{
    if (!writer->first_error)
        writer->first_error = error;
    writer->error = error;
    writer->writes++;
}

static void write_or_count(struct async_writer *writer, const char *bytes, size_t size, int64_t records)
{
    if (!writer->error)
        note_result(writer, writer->destination->write(writer->destination, bytes, size));
    if (writer->error)
        writer->dropped += records;
}

static void deliver(struct async_writer *writer, struct batch *batch)
{
    if (!batch->out)
        return;
    fclose(batch->out);
    write_or_count(writer, batch->bytes, batch->size, batch->records);
    free(batch->bytes);
    *batch = (struct batch){0};
}

static void take(struct async_writer *writer, struct batch *batch, const struct chunk *chunk, size_t size)
{
    if (chunk->reopens) {
        deliver(writer, batch);
        note_result(writer, writer->destination->reopen(writer->destination));
        return;
    }
    if (!writer->destination->gather_ns) {
        write_or_count(writer, chunk->bytes, size - sizeof(*chunk), chunk->records);
        return;
    }
    if (!batch->out) {
        batch->out = must(open_memstream(&batch->bytes, &batch->size));
        batch->due_ns = clock_now_ns() + writer->destination->gather_ns;
    }
    fwrite(chunk->bytes, 1, size - sizeof(*chunk), batch->out);
    batch->records += chunk->records;
    if (ftell(batch->out) >= MAX_GATHERED_BYTES)
        deliver(writer, batch);
}

static void *run(void *argument)
{
    struct async_writer *writer = argument;
    struct batch batch = {0};
    while (queue_wait(&writer->queue, batch.out ? batch.due_ns : QUEUE_FOREVER)) {
        for (const struct message *message; (message = queue_take(&writer->queue));)
            take(writer, &batch, (const struct chunk *)message->bytes, message->size);
        if (clock_now_ns() >= batch.due_ns)
            deliver(writer, &batch);
    }
    deliver(writer, &batch);
    return NULL;
}

struct async_writer *async_writer_new(struct destination *destination, struct format *format)
{
    struct async_writer *writer = allocate_zeroed(sizeof(*writer));
    writer->destination = destination;
    writer->format = format;
    queue_init(&writer->queue);
    int error = pthread_create(&writer->thread, NULL, run, writer);
    if (!error)
        return writer;
    log_error("cannot start a thread: %s; raise the limit on tasks", strerror(error));
    free(writer);
    return NULL;
}

// With no record, it queues the format's ending.
static void enqueue(struct async_writer *writer, const struct record *record, int64_t worth)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&bytes, &size));
    fwrite(&(struct chunk){.records = worth}, sizeof(struct chunk), 1, out);
    if (record)
        writer->format->write(writer->format, out, record);
    else
        writer->format->finish(writer->format, out);
    fclose(out);
    if (size == sizeof(struct chunk))
        return;
    queue_add(&writer->queue, bytes, size, SIZE_MAX);
    queue_wake(&writer->queue);
}

static void report_dropped(struct async_writer *writer)
{
    if (!writer->dropped || writer->error)
        return;
    struct record record = record_of_type(RECORD_LOST);
    record.host = writer->host;
    record.time_us = clock_wall_us(clock_now_ns());
    record.lost = (struct lost){known(atomic_exchange(&writer->dropped, 0)), writer->destination->lost_name};
    enqueue(writer, &record, record.lost.count.value);
}

bool async_writer_write(struct async_writer *writer, const struct record *record)
{
    if (!writer->host)
        writer->host = must(strdup(record->host));
    if (writer->error && !writer->destination->reopen)
        return true;
    if (queue_bytes(&writer->queue) > (record_is_event(record) ? MAX_EVENT_BYTES : MAX_QUEUED_BYTES)) {
        writer->dropped++;
        return false;
    }
    if (record->type != RECORD_START)
        report_dropped(writer);
    enqueue(writer, record, 1);
    return !writer->error;
}

void async_writer_reopen(struct async_writer *writer)
{
    queue_add(&writer->queue, &(struct chunk){.reopens = true}, sizeof(struct chunk), MAX_QUEUED_BYTES);
    queue_wake(&writer->queue);
}

int async_writer_error(const struct async_writer *writer)
{
    return writer->error;
}

int async_writer_finish(struct async_writer *writer, int64_t patience_ns)
{
    report_dropped(writer);
    enqueue(writer, NULL, 0);
    queue_close(&writer->queue);
    for (int64_t writes = -1; writes != writer->writes;) {
        writes = writer->writes;
        struct timespec deadline = clock_timespec(add_saturating(clock_now_ns(), patience_ns));
        if (pthread_clockjoin_np(writer->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
            return writer->first_error;
    }
    return ETIMEDOUT;
}
