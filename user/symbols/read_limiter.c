// Takes turns at reading large files.
#include "symbols/read_limiter.h"

#include <pthread.h>

#include "util/clock.h"

#define LONGEST_TURN_NS (2 * NS_PER_S)

static int64_t ends_ns[READERS_AT_ONCE]; // which are the tickets
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t ended = PTHREAD_COND_INITIALIZER;

int64_t read_limiter_enter(void)
{
    pthread_mutex_lock(&mutex);
    for (;;) {
        int64_t *first_ns = ends_ns, now_ns = clock_now_ns();
        for (size_t i = 1; i < READERS_AT_ONCE; i++)
            first_ns = ends_ns[i] < *first_ns ? &ends_ns[i] : first_ns;
        if (*first_ns <= now_ns) {
            *first_ns = now_ns + LONGEST_TURN_NS;
            pthread_mutex_unlock(&mutex);
            return now_ns + LONGEST_TURN_NS;
        }
        struct timespec deadline = clock_timespec(*first_ns);
        pthread_cond_clockwait(&ended, &mutex, CLOCK_MONOTONIC, &deadline);
    }
}

void read_limiter_leave(int64_t ticket)
{
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; i < READERS_AT_ONCE; i++) {
        if (ends_ns[i] == ticket) {
            ends_ns[i] = 0;
            break;
        }
    }
    pthread_mutex_unlock(&mutex);
    pthread_cond_signal(&ended);
}
