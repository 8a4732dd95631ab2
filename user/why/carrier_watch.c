// Notices when virtual threads are ready to run, and every carrier is asleep with another mounted on it.
#include "why/carrier_watch.h"

#include "model/verdict.h"
#include "util/clock.h"
#include "util/queue.h"

// The first virtual thread starts threads that wait at new places, and that wakes the worker anyway.
#define UNUSED_LOOK_NS (5 * NS_PER_S)
#define BUSY_LOOK_NS (250 * NS_PER_MS)
#define IDLE_LOOK_NS (500 * NS_PER_MS)
#define IDLE_AFTER_NS (10 * NS_PER_S)
#define MAX_CARRIERS_SHOWN 8

// Empty unless all are.
static snapshot_list blocked_carriers(struct inspector *inspector, struct arena *arena)
{
    struct target *target = inspector->target;
    snapshot_list threads = inspector_threads(inspector, arena), carriers = {0};
    list_for_each (thread, &threads) {
        if (!target->virtual_threads->is_mounted_on(target, thread))
            continue;
        if (thread->activity == ACTIVITY_RUNNING)
            return (snapshot_list){0};
        *list_append(arena, &carriers) = *thread;
    }
    return carriers;
}

// Those that only wait for a lock that another carrier holds come last.
static void report(struct inspector *inspector, const snapshot_list *carriers, int64_t backlog,
                   int64_t began_ns)
{
    struct target *target = inspector->target;
    AUTO_RECORD struct record record = target_record(target, RECORD_STALL, began_ns);
    struct stall *stall = &record.stall;
    *stall = (struct stall){
        .what = WHAT_CARRIERS, .elapsed_ns = known(clock_now_ns() - began_ns), .waiters = known(backlog)};
    for (int pass = 0; pass < 2; pass++) {
        list_for_each (carrier, carriers) {
            AUTO_ARENA struct arena arena = {0};
            bool queues =
                carrier->waits_on.type &&
                target->locks->find_owner(target, carrier, carriers->items, carriers->count, &arena).owner;
            if (queues != pass)
                continue;
            struct thread *thread = stall->threads.count < MAX_CARRIERS_SHOWN
                                        ? target->describe_thread(target->describe_context,
                                                                  carrier->identity.tid, NULL, &record.arena)
                                        : NULL;
            if (thread)
                *list_append(&record.arena, &stall->threads) = *thread;
            else
                optional_add(&stall->threads_omitted, known(1));
        }
    }
    stall->why = arena_allocate(&record.arena, sizeof(*stall->why));
    *stall->why = (struct why){
        .verdict = verdict_name(VERDICT_UNKNOWN),
        .text = "Every carrier is blocked, with a virtual thread that cannot leave it.",
    };
    record_send(&target->sink, &record);
}

static void look(struct carrier_watch *watch, struct inspector *inspector, int64_t stall_ns, int64_t now_ns)
{
    AUTO_ARENA struct arena arena = {0};
    struct carriers carriers = inspector->target->virtual_threads->carriers(inspector->target);
    watch->active_ns = carriers.activity == watch->activity ? watch->active_ns : now_ns;
    watch->activity = carriers.activity;
    snapshot_list blocked =
        carriers.may_be_blocked ? blocked_carriers(inspector, &arena) : (snapshot_list){0};
    if (process_state_pause(inspector->state).began_ns)
        return;
    if (!blocked.count) {
        watch->blocked_since_ns = 0;
    } else if (!watch->blocked_since_ns) {
        watch->blocked_since_ns = now_ns;
        watch->next_report_ns = now_ns + stall_ns;
    } else if (now_ns >= watch->next_report_ns) {
        report(inspector, &blocked, carriers.backlog, watch->blocked_since_ns);
        watch->next_report_ns = 2 * now_ns - watch->blocked_since_ns;
    }
}

int64_t carrier_watch_poll(struct carrier_watch *watch, struct inspector *inspector, int64_t stall_ns,
                           int64_t now_ns)
{
    struct target *target = inspector->target;
    if (!target->virtual_threads)
        return QUEUE_FOREVER;
    if (!watch->locks && !target->virtual_threads->are_in_use(target))
        return now_ns + UNUSED_LOOK_NS;
    if (!watch->locks)
        watch->locks = virtual_watch_new(inspector);
    // In a pause, objects are on the move.
    if (process_state_pause(inspector->state).began_ns)
        return now_ns + BUSY_LOOK_NS / 8;
    if (now_ns >= watch->next_look_ns) {
        look(watch, inspector, stall_ns, now_ns);
        watch->next_look_ns =
            now_ns + (now_ns - watch->active_ns < IDLE_AFTER_NS ? BUSY_LOOK_NS : IDLE_LOOK_NS);
    }
    int64_t next_count_ns = virtual_watch_poll(watch->locks, watch->activity, now_ns);
    return MIN(watch->next_look_ns, next_count_ns);
}

void carrier_watch_report(struct carrier_watch *watch)
{
    if (watch->locks)
        virtual_watch_report(watch->locks);
}

void carrier_watch_free(struct carrier_watch *watch)
{
    if (watch->locks)
        virtual_watch_free(watch->locks);
}
