/*
 * Makes an exact number of waits that sleep. Prints "ready", then obeys one command a line:
 *
 *     KIND WAITS HOLD_US LOCKS
 *
 * The main thread takes one of LOCKS locks in turn, lets the waiter fall asleep on it, and keeps it for
 * HOLD_US more. The answer is "done" and the nanoseconds waited. The two threads talk through pipes, so
 * that they make no other futex calls.
 */
#include <err.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAX_LOCKS 4096
/* Tests look for these functions in stacks. */
#define OWN_FRAME __attribute__((noinline))

static struct lock {
    sem_t semaphore;
    pthread_mutex_t mutex;
    pthread_rwlock_t rwlock;
    pthread_cond_t condition;
} locks[MAX_LOCKS];

struct kind {
    const char *name;
    void (*hold)(struct lock *lock, long hold_us);
    void (*wait)(struct lock *lock);
};

struct order {
    const struct kind *kind;
    struct lock *lock;
};

static int orders[2], replies[2];
static int waiter_syscall_file;
static struct order current;
static FILE *stream;

static long now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000L + now.tv_nsec;
}

static void put(const int *pipe, const void *data, ssize_t size)
{
    if (write(pipe[1], data, size) != size)
        err(1, "write");
}

static void get(const int *pipe, void *data, ssize_t size)
{
    if (read(pipe[0], data, size) != size)
        err(1, "read");
}

/* The file names a system call only once its thread is off the CPU. */
static bool waiter_sleeps_on_futex(void)
{
    char text[16] = "";

    if (pread(waiter_syscall_file, text, sizeof(text) - 1, 0) < 0)
        err(1, "the waiter's system call");
    return strtol(text, NULL, 10) == SYS_futex;
}

static void keep_waiter_waiting(long hold_us)
{
    put(orders, &current, sizeof(current));
    while (!waiter_sleeps_on_futex())
        usleep(1);
    if (hold_us)
        usleep(hold_us);
}

static OWN_FRAME void hold_semaphore(struct lock *lock, long hold_us)
{
    sem_wait(&lock->semaphore);
    keep_waiter_waiting(hold_us);
    sem_post(&lock->semaphore);
}

static OWN_FRAME void wait_for_semaphore(struct lock *lock)
{
    sem_wait(&lock->semaphore);
    sem_post(&lock->semaphore);
}

static OWN_FRAME void hold_mutex(struct lock *lock, long hold_us)
{
    pthread_mutex_lock(&lock->mutex);
    keep_waiter_waiting(hold_us);
    pthread_mutex_unlock(&lock->mutex);
}

static OWN_FRAME void wait_for_mutex(struct lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
    pthread_mutex_unlock(&lock->mutex);
}

static OWN_FRAME void hold_rwlock(struct lock *lock, long hold_us)
{
    pthread_rwlock_wrlock(&lock->rwlock);
    keep_waiter_waiting(hold_us);
    pthread_rwlock_unlock(&lock->rwlock);
}

static OWN_FRAME void wait_for_rwlock(struct lock *lock)
{
    pthread_rwlock_rdlock(&lock->rwlock);
    pthread_rwlock_unlock(&lock->rwlock);
}

static OWN_FRAME void hold_stdio(struct lock *lock, long hold_us)
{
    (void)lock;
    flockfile(stream);
    keep_waiter_waiting(hold_us);
    funlockfile(stream);
}

static OWN_FRAME void wait_for_stdio(struct lock *lock)
{
    (void)lock;
    if (fputs("a line\n", stream) == EOF)
        err(1, "fputs");
}

/* It signals without the mutex, so the waiter never has to wait for that. */
static OWN_FRAME void hold_condition(struct lock *lock, long hold_us)
{
    keep_waiter_waiting(hold_us);
    pthread_cond_signal(&lock->condition);
}

static OWN_FRAME void wait_for_condition(struct lock *lock)
{
    pthread_mutex_lock(&lock->mutex);
    pthread_cond_wait(&lock->condition, &lock->mutex);
    pthread_mutex_unlock(&lock->mutex);
}

static const struct kind kinds[] = {
    {"semaphore", hold_semaphore, wait_for_semaphore}, {"mutex", hold_mutex, wait_for_mutex},
    {"rwlock", hold_rwlock, wait_for_rwlock},          {"stdio", hold_stdio, wait_for_stdio},
    {"condition", hold_condition, wait_for_condition},
};

static void *run_waiter(void *unused)
{
    int file = open("/proc/thread-self/syscall", O_RDONLY);

    pthread_setname_np(pthread_self(), "waiter");
    put(replies, &file, sizeof(file));
    for (;;) {
        struct order order;

        get(orders, &order, sizeof(order));
        long began_ns = now_ns();
        order.kind->wait(order.lock);
        long waited_ns = now_ns() - began_ns;
        put(replies, &waited_ns, sizeof(waited_ns));
    }
    return unused;
}

static const struct kind *kind_named(const char *name)
{
    for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    errx(2, "no kind of lock is called %s", name);
}

static long obey(const char *command)
{
    char name[16];
    long waits, hold_us, count, total_ns = 0;

    if (sscanf(command, "%15s %ld %ld %ld", name, &waits, &hold_us, &count) != 4 || count < 1 ||
        count > MAX_LOCKS)
        errx(2, "bad command: %s", command);
    current.kind = kind_named(name);
    for (long i = 0; i < waits; i++) {
        long waited_ns;

        current.lock = &locks[i % count];
        current.kind->hold(current.lock, hold_us);
        get(replies, &waited_ns, sizeof(waited_ns));
        total_ns += waited_ns;
    }
    return total_ns;
}

int main(void)
{
    pthread_t waiter;
    char command[80];

    for (struct lock *lock = locks; lock < locks + MAX_LOCKS; lock++) {
        sem_init(&lock->semaphore, 0, 1);
        pthread_mutex_init(&lock->mutex, NULL);
        pthread_rwlock_init(&lock->rwlock, NULL);
        pthread_cond_init(&lock->condition, NULL);
    }
    stream = fopen("/dev/null", "w");
    if (!stream || pipe(orders) || pipe(replies) || pthread_create(&waiter, NULL, run_waiter, NULL))
        err(1, "setting up");
    get(replies, &waiter_syscall_file, sizeof(waiter_syscall_file));

    setlinebuf(stdout);
    puts("ready");
    while (fgets(command, sizeof(command), stdin))
        printf("done %ld\n", obey(command));
    return 0;
}
