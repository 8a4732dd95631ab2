// Writes records to a descriptor from a thread of its own.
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

struct outlet {
    int fd;
    struct format *format;
    struct queue queue;
    pthread_t thread;
    atomic_int error;
    char *host; // known from the first record that was dropped
    int64_t dropped;
};

static void write_all(struct outlet *outlet, const char *bytes, size_t size)
{
    while (size && !outlet->error) {
        ssize_t written = write(outlet->fd, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= written;
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = outlet->fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            outlet->error = errno;
        }
    }
}

static void *run(void *argument)
{
    struct outlet *outlet = argument;
    while (queue_wait(&outlet->queue, QUEUE_FOREVER))
        for (struct message *message; (message = queue_take(&outlet->queue)); free(message))
            write_all(outlet, message->bytes, message->size);
    return NULL;
}

struct outlet *outlet_new(int fd, struct format *format)
{
    struct outlet *outlet = allocate_zeroed(sizeof(*outlet));
    outlet->fd = fd;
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
static void enqueue(struct outlet *outlet, const struct record *record)
{
    AUTO_FREE char *bytes = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&bytes, &size));
    if (record)
        outlet->format->write(outlet->format, out, record);
    else
        outlet->format->finish(outlet->format, out);
    fclose(out);
    queue_add(&outlet->queue, bytes, size, SIZE_MAX);
    queue_wake(&outlet->queue);
}

static void report_dropped(struct outlet *outlet)
{
    if (!outlet->dropped)
        return;
    struct record record = record_of_type(RECORD_LOST);
    record.host = outlet->host;
    record.time_us = clock_wall_us(clock_now_ns());
    record.lost = (struct lost){known(outlet->dropped), "output"};
    enqueue(outlet, &record);
    outlet->dropped = 0;
}

void outlet_write(struct outlet *outlet, const struct record *record)
{
    size_t waiting_bytes = queue_bytes(&outlet->queue);
    if (waiting_bytes > (record_is_event(record) ? MAX_EVENT_BYTES : MAX_QUEUED_BYTES)) {
        if (!outlet->host)
            outlet->host = must(strdup(record->host));
        outlet->dropped++;
        return;
    }
    report_dropped(outlet);
    enqueue(outlet, record);
}

bool outlet_is_broken(const struct outlet *outlet)
{
    // A pipe says that its reader has gone even when there is nothing to write.
    struct pollfd state = {.fd = outlet->fd};
    return outlet->error || (poll(&state, 1, 0) > 0 && (state.revents & POLLERR));
}

bool outlet_finish(struct outlet *outlet)
{
    report_dropped(outlet);
    enqueue(outlet, NULL);
    queue_close(&outlet->queue);
    pthread_join(outlet->thread, NULL);
    int error = outlet->error;
    free(outlet->host);
    free(outlet);
    return !error || error == EPIPE || log_error("cannot write the output: %s", strerror(error));
}
