// Hands messages from any thread to one other.
#include "util/queue.h"

#include <utlist.h>

#include "util/clock.h"

void queue_init(struct queue *queue)
{
    *queue = (struct queue){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

void queue_clear(struct queue *queue)
{
    for (struct message *message; (message = queue_take(queue));)
        free(message);
}

bool queue_add(struct queue *queue, const void *bytes, size_t size, size_t limit_bytes)
{
    pthread_mutex_lock(&queue->mutex);
    bool fits = queue->bytes + sizeof(struct message) + size <= limit_bytes;
    if (fits) {
        struct message *message = must(malloc(sizeof(*message) + size));
        message->size = size;
        memcpy(message->bytes, bytes, size);
        DL_APPEND(queue->messages, message);
        queue->bytes += sizeof(*message) + size;
    }
    pthread_mutex_unlock(&queue->mutex);
    return fits;
}

bool queue_is_closed(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    bool closed = queue->closed;
    pthread_mutex_unlock(&queue->mutex);
    return closed;
}

size_t queue_bytes(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    size_t bytes = queue->bytes;
    pthread_mutex_unlock(&queue->mutex);
    return bytes;
}

static void set_and_signal(struct queue *queue, bool *flag)
{
    pthread_mutex_lock(&queue->mutex);
    *flag = true;
    pthread_mutex_unlock(&queue->mutex);
    pthread_cond_signal(&queue->changed);
}

void queue_wake(struct queue *queue)
{
    set_and_signal(queue, &queue->woken);
}

void queue_close(struct queue *queue)
{
    set_and_signal(queue, &queue->closed);
}

struct message *queue_take(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    struct message *message = queue->messages;
    if (message) {
        DL_DELETE(queue->messages, message);
        queue->bytes -= sizeof(*message) + message->size;
    }
    pthread_mutex_unlock(&queue->mutex);
    return message;
}

bool queue_wait(struct queue *queue, int64_t deadline_ns)
{
    struct timespec deadline = clock_timespec(deadline_ns);
    pthread_mutex_lock(&queue->mutex);
    while (!queue->woken && !queue->closed &&
           pthread_cond_clockwait(&queue->changed, &queue->mutex, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    queue->woken = false;
    bool open = !queue->closed || queue->messages;
    pthread_mutex_unlock(&queue->mutex);
    return open;
}
