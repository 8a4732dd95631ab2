// Telling contention from idleness, and one lock from another.
#include "unit.h"

#include <linux/futex.h>

#include "locks/idle.h"
#include "locks/lock_table.h"
#include "model/lock_ranking.h"
#include "runtimes/hotspot/lock_frames.h"

// A name that starts with '+' is in the C library.
static struct wait_site site_of(int command, int value, const char *const names[])
{
    static const struct logger own_log = {"the runtime's own log", NULL};
    AUTO_ARENA struct arena arena = {0};
    struct stack stack = {0};
    for (; *names; names++)
        *list_append(&arena, &stack.frames) =
            (struct frame){.name = *names + (**names == '+'),
                           .is_native = true,
                           .in_c_library = **names == '+',
                           .logger = text_starts_with(*names, "LogFileOutput::") ? &own_log : NULL};
    return wait_site_native(&stack, &(struct thread_registers){.syscall_arguments = {0, command, value}},
                            &glibc, hotspot_lock_frames.native);
}

#define SITE(command, value, ...) site_of(command, value, (const char *[]){__VA_ARGS__, NULL})

TEST(a_jvms_semaphore_is_a_lock_only_in_its_log)
{
    struct wait_site log = SITE(FUTEX_WAIT_BITSET, 0, "+libc.so.6+0x1", "+sem_wait", "PosixSemaphore::wait",
                                "LogFileOutput::write");
    assert_int_equal(log.form, FORM_SEMAPHORE);
    assert_string_equal(log.name, "LogFileOutput::write");
    assert_non_null(log.logger);
    assert_int_equal(
        SITE(FUTEX_WAIT_BITSET, 0, "+sem_wait", "PosixSemaphore::wait", "WorkerThread::run").form, FORM_IDLE);
    assert_int_equal(SITE(FUTEX_WAIT_BITSET, 0, "+sem_wait", "take_ticket").form, FORM_SEMAPHORE);
}

TEST(the_outermost_primitive_decides)
{
    assert_int_equal(SITE(FUTEX_WAIT, 2, "+libc.so.6+0x1", "+pthread_cond_wait", "consume").form, FORM_IDLE);
    assert_int_equal(SITE(FUTEX_WAIT, 2, "+libc.so.6+0x1", "+fputs", "print").form, FORM_C_LIBRARY_LOCK);
    assert_int_equal(SITE(FUTEX_WAIT, 2, "+syscall", "own_lock").form, FORM_IDLE);
    assert_int_equal(SITE(FUTEX_WAIT_BITSET, 0, "+pthread_cond_wait", "os::PlatformEvent::park",
                          "Monitor::ILock", "Monitor::lock", "compile")
                         .form,
                     FORM_EVENT_MUTEX);
    assert_int_equal(SITE(FUTEX_WAIT_BITSET, 0, "+pthread_cond_wait", "os::PlatformEvent::park",
                          "Monitor::ILock", "SafepointSynchronize::block", "poll")
                         .form,
                     FORM_IDLE);
}

static const struct wait_class reentrant = {.form = FORM_PARKED, .name = "Sync"};

struct seen {
    uint64_t address;
    uint64_t site;
    int thread;
};

// Ten waits by one thread at each, with a sample.
static void harvest(struct lock_table *table, uint32_t pause_count, const struct seen *seen, size_t count)
{
    struct classified_waits batch[3];
    for (size_t i = 0; i < count; i++) {
        batch[i] = (struct classified_waits){
            .key = {.type = LOCK_PARK_BLOCKER, .address = seen[i].address, .pause_count = pause_count},
            .waits = {.total_ns = 100 * (seen[i].thread + 1),
                      .counts = {10},
                      .waiters = {1U << seen[i].thread}},
            .class = &reentrant};
        lock_table_samples(table, &batch[i].key, &reentrant, true)->site = seen[i].site;
    }
    lock_table_add_batch(table, batch, count);
}

TEST(three_locks_at_one_site_stay_three_as_they_move)
{
    struct lock_table table = {.frames = &hotspot_lock_frames};
    for (uint32_t pause_count = 0; pause_count < 50; pause_count++)
        harvest(&table, pause_count,
                (struct seen[]){{1000 + 8 * pause_count, 7, 0}, {2000 + 8 * pause_count, 7, 1}, {3000, 7, 2}},
                3);
    assert_int_equal(table.lock_count, 3);
    for (size_t i = 0; i < 3; i++) {
        assert_int_equal(table.locks[i]->waits, 500);
        assert_int_equal(__builtin_popcountll(table.locks[i]->waiters.bits[0]), 1);
    }
    lock_table_free(&table);
}

TEST(a_lock_at_another_site_after_a_pause_is_another_lock)
{
    struct lock_table table = {.frames = &hotspot_lock_frames};
    harvest(&table, 0, (struct seen[]){{1000, 7, 0}}, 1);
    harvest(&table, 1, (struct seen[]){{2000, 8, 0}}, 1);
    assert_int_equal(table.lock_count, 2);
    lock_table_free(&table);
}

TEST(past_the_limit_the_waits_are_still_counted)
{
    struct lock_table table = {.frames = &hotspot_lock_frames};
    int64_t waits = 0;
    for (int i = 0; i < 2 * MAX_LOCKS; i++)
        harvest(&table, 0, (struct seen[]){{1000 + 8 * i, 7, 0}}, 1);
    for (size_t i = 0; i < table.lock_count; i++)
        waits += table.locks[i]->waits;
    assert_int_equal(table.lock_count, MAX_LOCKS + 1);
    assert_int_equal(waits, 20 * MAX_LOCKS);
    lock_table_free(&table);
}

// As just after the attach, when there are no samples yet and each thread is seen for the first time.
TEST(a_lock_that_moves_before_its_threads_are_known_stays_one)
{
    static const struct seen waits[] = {{1000, 0, 0}, {2000, 0, 1}, {3000, 0, 2}, {3000, 0, 1},
                                        {4000, 0, 2}, {4000, 0, 0}, {9000, 0, 5}};
    struct classified_waits batch[COUNT_OF(waits)];
    for (uint32_t i = 0; i < COUNT_OF(waits); i++)
        batch[i] = (struct classified_waits){
            .key = {.type = LOCK_PARK_BLOCKER, .address = waits[i].address, .pause_count = i},
            .waits = {.counts = {1}, .waiters = {1U << waits[i].thread}},
            .class = &reentrant};
    struct lock_table table = {.frames = &hotspot_lock_frames};
    lock_table_add_batch(&table, batch, COUNT_OF(batch));
    assert_int_equal(table.lock_count, 2);
    assert_int_equal(table.locks[0]->waits, 6);
    lock_table_free(&table);
}

TEST(mallocs_lock_is_not_named_for_its_caller)
{
    assert_string_equal(
        SITE(FUTEX_WAIT, 2, "+__lll_lock_wait_private", "+_int_free", "+free", "release").name,
        "malloc's arena");
    assert_string_equal(SITE(FUTEX_WAIT, 2, "+__lll_lock_wait_private", "+freopen", "rotate").name, "rotate");
}

static bool is_idle(const char **frames)
{
    struct thread waiter = {.stack.items = frames};
    while (frames[waiter.stack.count])
        waiter.stack.count++;
    return lock_is_idle(&hotspot_lock_frames, &reentrant, &waiter, NULL);
}

#define IS_IDLE(...)                                                                                         \
    is_idle((const char *[]){"java.util.concurrent.locks.ReentrantLock.lock", __VA_ARGS__,                   \
                             "java.lang.Thread.run", NULL})
#define EXECUTOR "java.util.concurrent.ThreadPoolExecutor"
#define TAKE "java.util.concurrent.LinkedBlockingQueue.take"

TEST(taking_from_a_queue_is_idle_only_between_tasks)
{
    assert_true(IS_IDLE(TAKE, EXECUTOR ".getTask", EXECUTOR ".runWorker", EXECUTOR "$Worker.run"));
    assert_true(IS_IDLE(TAKE, "a.TaskQueue.take", "a.TaskQueue.take", "a.Pool.getTask", "a.Pool.runWorker"));
    assert_true(IS_IDLE("b.RingQueue.poll", "b.Pool.nextJob", "b.Pool$Runner.run"));
    assert_false(IS_IDLE(TAKE, "c.Request.run", EXECUTOR ".runWorker", EXECUTOR "$Worker.run"));
    assert_false(IS_IDLE(TAKE, "c.Connections.borrow", "c.Orders.list", "c.Server.run"));
    assert_false(IS_IDLE("java.util.concurrent.LinkedBlockingQueue.offer", "c.Poller.run"));
}

TEST(a_native_lock_is_idle_between_tasks_too)
{
    const char *frames[] = {
        "pthread_mutex_lock", "Unsafe_Unpark",      "jdk.internal.misc.Unsafe.unpark", TAKE,
        EXECUTOR ".getTask",  EXECUTOR ".runWorker"};
    struct thread waiter = {.stack = {frames, COUNT_OF(frames)}};
    const struct wait_class mutex = {.form = FORM_PTHREAD_MUTEX, .name = "Unsafe_Unpark"};
    assert_true(lock_is_idle(&hotspot_lock_frames, &mutex, &waiter, NULL));
    frames[4] = "c.Request.run";
    assert_false(lock_is_idle(&hotspot_lock_frames, &mutex, &waiter, NULL));
}

TEST(a_new_lock_can_enter_a_ranking_that_is_full_of_old_ones)
{
    AUTO_ARENA struct arena arena = {0};
    struct lock_ranking ranking = {0};
    for (int i = 0; i < 2 * RANKING_MAX_LOCKS; i++)
        lock_ranking_add(&ranking,
                         &(struct lock){.lock_id = arena_printf(&arena, "%d", i), .total_ns = known(100)});
    for (int i = 0; i < 30; i++)
        lock_ranking_add(&ranking, &(struct lock){.lock_id = i % 2 ? "a" : "b", .total_ns = known(10)});
    assert_int_equal(lock_ranking_worst(&ranking, &arena).items[1].total_ns.value, 150);
    lock_ranking_clear(&ranking);
}
