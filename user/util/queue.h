// Hands messages from any thread to one other. The sender never waits, and bounds the size itself.
#pragma once

#include <pthread.h>
#include <stdalign.h>

#include "util/base.h"

#define QUEUE_FOREVER INT64_MAX

struct message {
    size_t size;
    alignas(8) char bytes[];
};

struct queue {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    struct message_block *blocks;
    struct message_block *taken; // the receiver's own, which it reads with no lock
    size_t bytes;
    bool closed;
    bool woken;
};

void queue_init(struct queue *queue);
void queue_clear(struct queue *queue);

// Adds a copy, without waking the receiver. Fails if more than `limit_bytes` would be waiting.
bool queue_add(struct queue *queue, const void *bytes, size_t size, size_t limit_bytes);
bool queue_is_closed(struct queue *queue);
size_t queue_bytes(struct queue *queue);
void queue_wake(struct queue *queue);
void queue_close(struct queue *queue);

// The oldest message, which lasts until the next call, or NULL if there is none.
const struct message *queue_take(struct queue *queue);

// Waits for a wake-up or a deadline on the monotonic clock. False once the queue is closed and empty.
bool queue_wait(struct queue *queue, int64_t deadline_ns);
