// Hands messages from any thread to one other.
#include "util/queue.h"

#include <utlist.h>

#include "util/clock.h"

// A G1 pause is some sixty small events, so they share an allocation, unless AddressSanitizer is to see their
// ends.
#ifdef SANITIZED
#define BLOCK_BYTES 8
#else
#define BLOCK_BYTES 8000
#endif

struct message_block {
    struct message_block *next, *prev;
    size_t capacity, written, read;
    alignas(8) char bytes[];
};

static size_t room_for(size_t size)
{
    return sizeof(struct message) + roundup(size, 8);
}

void queue_init(struct queue *queue)
{
    *queue = (struct queue){.mutex = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
}

void queue_clear(struct queue *queue)
{
    while (queue_take(queue))
        continue;
}

static struct message *append(struct queue *queue, size_t room)
{
    if (!queue->blocks || queue->blocks->prev->capacity - queue->blocks->prev->written < room) {
        struct message_block *fresh = must(malloc(sizeof(*fresh) + MAX(room, BLOCK_BYTES)));
        *fresh = (struct message_block){.capacity = MAX(room, BLOCK_BYTES)};
        DL_APPEND(queue->blocks, fresh);
    }
    struct message_block *block = queue->blocks->prev;
    block->written += room;
    queue->bytes += room;
    return (struct message *)(block->bytes + block->written - room);
}

bool queue_add(struct queue *queue, const void *bytes, size_t size, size_t limit_bytes)
{
    pthread_mutex_lock(&queue->mutex);
    bool fits = queue->bytes + room_for(size) <= limit_bytes;
    if (fits) {
        struct message *message = append(queue, room_for(size));
        message->size = size;
        memcpy(message->bytes, bytes, size);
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

static struct message_block *take_block(struct queue *queue)
{
    pthread_mutex_lock(&queue->mutex);
    struct message_block *block = queue->blocks;
    if (block) {
        DL_DELETE(queue->blocks, block);
        queue->bytes -= block->written;
    }
    pthread_mutex_unlock(&queue->mutex);
    return block;
}

const struct message *queue_take(struct queue *queue)
{
    if (!queue->taken || queue->taken->read == queue->taken->written) {
        free(queue->taken);
        if (!(queue->taken = take_block(queue)))
            return NULL;
    }
    const struct message *message = (const struct message *)(queue->taken->bytes + queue->taken->read);
    queue->taken->read += room_for(message->size);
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
    bool open = !queue->closed || queue->blocks;
    pthread_mutex_unlock(&queue->mutex);
    return open;
}
