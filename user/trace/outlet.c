// Writes records from a thread of its own.
#include "trace/outlet.h"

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

struct parcel {
    int64_t records; // that are lost if it is not written
    int64_t reopens;
    char bytes[];
};

struct outlet {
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

struct destination *outlet_standard_output(void)
{
    static struct destination output = {.lost_name = "output", .write = write_to_standard_output};
    return &output;
}

static void note_result(struct outlet *outlet, int error)
{
    if (!outlet->first_error)
        outlet->first_error = error;
    outlet->error = error;
    outlet->writes++;
}

static void write_or_count(struct outlet *outlet, const char *bytes, size_t size, int64_t records)
{
    if (!outlet->error)
        note_result(outlet, outlet->destination->write(outlet->destination, bytes, size));
    if (outlet->error)
        outlet->dropped += records;
}

static void deliver(struct outlet *outlet, struct batch *batch)
{
    if (!batch->out)
        return;
    fclose(batch->out);
    write_or_count(outlet, batch->bytes, batch->size, batch->records);
    free(batch->bytes);
    *batch = (struct batch){0};
}

static void take(struct outlet *outlet, struct batch *batch, const struct parcel *parcel, size_t size)
{
    if (parcel->reopens) {
        deliver(outlet, batch);
        note_result(outlet, outlet->destination->reopen(outlet->destination));
        return;
    }
    if (!outlet->destination->gather_ns) {
        write_or_count(outlet, parcel->bytes, size - sizeof(*parcel), parcel->records);
        return;
    }
    if (!batch->out) {
        batch->out = must(open_memstream(&batch->bytes, &batch->size));
        batch->due_ns = clock_now_ns() + outlet->destination->gather_ns;
    }
    fwrite(parcel->bytes, 1, size - sizeof(*parcel), batch->out);
    batch->records += parcel->records;
    if (ftell(batch->out) >= MAX_GATHERED_BYTES)
        deliver(outlet, batch);
}

static void *run(void *argument)
{
    struct outlet *outlet = argument;
    struct batch batch = {0};
    while (queue_wait(&outlet->queue, batch.out ? batch.due_ns : QUEUE_FOREVER)) {
        for (const struct message *message; (message = queue_take(&outlet->queue));)
            take(outlet, &batch, (const struct parcel *)message->bytes, message->size);
        if (clock_now_ns() >= batch.due_ns)
            deliver(outlet, &batch);
    }
    deliver(outlet, &batch);
    return NULL;
}

struct outlet *outlet_new(struct destination *destination, struct format *format)
{
    struct outlet *outlet = allocate_zeroed(sizeof(*outlet));
    outlet->destination = destination;
    outlet->format = format;
    queue_init(&outlet->queue);
    int error = pthread_create(&outlet->thread, NULL, run, outlet);
    if (!error)
        return outlet;
    log_error("cannot start a thread: %s; raise the limit on tasks", strerror(error));
    free(outlet);
    return NULL;
}

// With no record, it queues the format's ending.
static void enqueue(struct outlet *outlet, const struct record *record, int64_t worth)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&bytes, &size));
    fwrite(&(struct parcel){.records = worth}, sizeof(struct parcel), 1, out);
    if (record)
        outlet->format->write(outlet->format, out, record);
    else
        outlet->format->finish(outlet->format, out);
    fclose(out);
    if (size == sizeof(struct parcel))
        return;
    queue_add(&outlet->queue, bytes, size, SIZE_MAX);
    queue_wake(&outlet->queue);
}

static void report_dropped(struct outlet *outlet)
{
    if (!outlet->dropped || outlet->error)
        return;
    struct record record = record_of_type(RECORD_LOST);
    record.host = outlet->host;
    record.time_us = clock_wall_us(clock_now_ns());
    record.lost = (struct lost){known(atomic_exchange(&outlet->dropped, 0)), outlet->destination->lost_name};
    enqueue(outlet, &record, record.lost.count.value);
}

bool outlet_write(struct outlet *outlet, const struct record *record)
{
    if (!outlet->host)
        outlet->host = must(strdup(record->host));
    if (outlet->error && !outlet->destination->reopen)
        return true;
    if (queue_bytes(&outlet->queue) > (record_is_event(record) ? MAX_EVENT_BYTES : MAX_QUEUED_BYTES)) {
        outlet->dropped++;
        return false;
    }
    if (record->type != RECORD_START)
        report_dropped(outlet);
    enqueue(outlet, record, 1);
    return !outlet->error;
}

void outlet_reopen(struct outlet *outlet)
{
    queue_add(&outlet->queue, &(struct parcel){.reopens = true}, sizeof(struct parcel), MAX_QUEUED_BYTES);
    queue_wake(&outlet->queue);
}

int outlet_error(const struct outlet *outlet)
{
    return outlet->error;
}

int outlet_finish(struct outlet *outlet, int64_t patience_ns)
{
    report_dropped(outlet);
    enqueue(outlet, NULL, 0);
    queue_close(&outlet->queue);
    for (int64_t writes = -1; writes != outlet->writes;) {
        writes = outlet->writes;
        struct timespec deadline = clock_timespec(add_saturating(clock_now_ns(), patience_ns));
        if (pthread_clockjoin_np(outlet->thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
            return outlet->first_error;
    }
    return ETIMEDOUT;
}
