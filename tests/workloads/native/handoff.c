/*
 * Times what a lock tracer could slow down. Prints "ready", then obeys one command a line:
 *
 *     getppid|wake|handoff BATCHES SIZE GAP_MS
 *
 * Each batch sleeps for GAP_MS and then repeats the operation SIZE times. The answer is "done" and the 10th
 * percentile of the nanoseconds that a batch took.
 */
#include <err.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define MAX_BATCHES 1000

typedef void operation(void);

static sem_t ping, pong;

static void call_getppid(void)
{
    syscall(SYS_getppid);
}

static void wake_nobody(void)
{
    static int word;

    syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
}

/* On one CPU, this round trip is two waits that sleep. */
static void hand_off(void)
{
    sem_post(&ping);
    sem_wait(&pong);
}

static void *hand_back(void *unused)
{
    while (sem_wait(&ping) == 0)
        sem_post(&pong);
    return unused;
}

static operation *operation_named(const char *name)
{
    if (strcmp(name, "getppid") == 0)
        return call_getppid;
    if (strcmp(name, "wake") == 0)
        return wake_nobody;
    if (strcmp(name, "handoff") == 0)
        return hand_off;
    errx(2, "no operation is called %s", name);
}

static long batch_ns(operation *operate, int size)
{
    struct timespec began, ended;

    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int i = 0; i < size; i++)
        operate();
    clock_gettime(CLOCK_MONOTONIC, &ended);
    return (ended.tv_sec - began.tv_sec) * 1000000000L + ended.tv_nsec - began.tv_nsec;
}

static int compare_longs(const void *left, const void *right)
{
    long a = *(const long *)left, b = *(const long *)right;

    return (a > b) - (a < b);
}

static long obey(const char *command)
{
    static long samples_ns[MAX_BATCHES];
    char name[16];
    int batches, size, gap_ms;

    if (sscanf(command, "%15s %d %d %d", name, &batches, &size, &gap_ms) != 4 || batches < 1 ||
        batches > MAX_BATCHES)
        errx(2, "bad command: %s", command);
    for (int i = 0; i < batches; i++) {
        usleep(gap_ms * 1000);
        samples_ns[i] = batch_ns(operation_named(name), size);
    }
    qsort(samples_ns, batches, sizeof(samples_ns[0]), compare_longs);
    return samples_ns[batches / 10];
}

int main(void)
{
    pthread_t partner;
    char command[80];

    if (sem_init(&ping, 0, 0) || sem_init(&pong, 0, 0) || pthread_create(&partner, NULL, hand_back, NULL))
        err(1, "setting up");
    setlinebuf(stdout);
    puts("ready");
    while (fgets(command, sizeof(command), stdin))
        printf("done %ld\n", obey(command));
    return 0;
}
