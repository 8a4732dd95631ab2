// Estimates the waits of virtual threads. A few threads at a time are searched for what they wait on. Each
// lock that is found has its waiters counted ten times a second, and that count times the time is the
// waiting.
#include "locks/virtual_watch.h"

#include <inttypes.h>

#include "locks/conditions.h"
#include "locks/holder.h"
#include "model/threads.h"
#include "util/allowance.h"
#include "util/queue.h"

#define SEARCH_NS (200 * NS_PER_MS)
#define COUNT_NS (100 * NS_PER_MS)
// A count stands for no longer than this, and a lock with no waiters is forgotten after it.
#define LONGEST_GAP_NS (3 * NS_PER_S)
// Searching may take this part of a core, and counting more, as it goes on only while threads wait.
#define SEARCH_PARTS 500
#define COUNT_PARTS 100
#define MAX_SITES 16
#define MAX_LOCKS 16
#define MAX_UNWOUND_AT_ONCE 8
#define EARLY_REPORT_NS (700 * NS_PER_MS)
#define MAX_EARLY_RECORDS 4
#define REPORT_NS (10 * NS_PER_S)
#define BLIND_AFTER_FAILURES 8

// The locks of one class that are taken in one method.
struct site {
    uint64_t id; // 0 if this place is free
    struct lock words;
    struct thread_vote waiter, holder;
    bool wants_holder;
    int records;
    int64_t counted_ns, busy_ns;
    // Since its last record.
    int64_t from_ns, total_ns, most_waiters;
    struct arena arena;
};

struct virtual_watch {
    struct inspector *inspector;
    const struct runtime_virtual_threads *runtime;
    struct site sites[MAX_SITES];
    struct found_lock {
        struct virtual_wait wait; // with its own copy of the class
        struct site *site;
        int64_t estimate; // of its waiters, by the search
        int64_t busy_ns;
    } locks[MAX_LOCKS];
    size_t lock_count;
    uint32_t pause_count;     // as of which their addresses hold
    int64_t moved_counted_ns; // when those that have moved were last counted
    uint64_t place, fruitful_place;
    uint64_t activity;
    double unsearched; // the share of the threads, since any last ran
    int failures;
    int64_t searched_ns, next_count_ns;
    struct allowance searching, counting;
};

static void admit_blindness(const struct target *target)
{
    struct record record = target_record(target, RECORD_LOST, clock_now_ns());
    record.lost = (struct lost){known(1), LOST_VIRTUAL_THREADS};
    record_send(&target->sink, &record);
}

struct virtual_watch *virtual_watch_new(struct inspector *inspector)
{
    struct virtual_watch *watch = allocate_zeroed(sizeof(*watch));
    watch->inspector = inspector;
    watch->runtime = inspector->target->virtual_threads;
    if (watch->runtime->may_be_hidden(inspector->target))
        admit_blindness(inspector->target);
    return watch;
}

static void clear_site(struct site *site)
{
    thread_vote_clear(&site->waiter);
    thread_vote_clear(&site->holder);
    arena_free(&site->arena);
    *site = (struct site){0};
}

static void drop_lock(struct virtual_watch *watch, size_t index)
{
    free((char *)watch->locks[index].wait.class);
    watch->locks[index] = watch->locks[--watch->lock_count];
}

void virtual_watch_free(struct virtual_watch *watch)
{
    while (watch->lock_count)
        drop_lock(watch, 0);
    for (size_t i = 0; i < MAX_SITES; i++)
        clear_site(&watch->sites[i]);
    free(watch);
}

static bool has_lock(const struct virtual_watch *watch, const struct site *site)
{
    for (size_t i = 0; i < watch->lock_count; i++)
        if (watch->locks[i].site == site)
            return true;
    return false;
}

// NULL if every place is busy.
static struct site *site_for(struct virtual_watch *watch, const struct wait_site *place, const char *class,
                             const char *taken_in)
{
    uint64_t id = site_path(lock_name_hash(class), lock_name_hash(taken_in)) | 1;
    struct site *site = NULL;
    for (struct site *other = watch->sites; other < watch->sites + MAX_SITES; other++) {
        if (other->id == id)
            return other;
        if (!other->total_ns && !has_lock(watch, other) && (!site || other->busy_ns < site->busy_ns))
            site = other;
    }
    if (!site)
        return NULL;
    clear_site(site);
    site->id = id;
    site->words = (struct lock){.lock_id = arena_printf(&site->arena, "%" PRIx64, id),
                                .lock = arena_text(&site->arena, class),
                                .kind = lock_form_kind(place->form),
                                .taken_in = arena_text(&site->arena, taken_in),
                                .is_estimate = known(true),
                                .virtual_threads = known(true),
                                .logging = known(place->logger != NULL),
                                .log = place->logger ? place->logger->log : NULL,
                                .cure = place->logger ? place->logger->cure : NULL};
    return site;
}

// False if the waiter's stack could not be read, or it has stopped waiting.
static bool add_lock(struct virtual_watch *watch, const struct virtual_wait *wait, double share,
                     int64_t now_ns)
{
    AUTO_ARENA struct arena arena = {0};
    struct target *target = watch->inspector->target;
    struct stack stack;
    struct thread *waiter =
        inspector_describe_virtual(watch->inspector, wait->thread, wait->address, &stack, &arena);
    struct wait_site asked = wait_site_managed(target->lock_frames, &stack, wait->type);
    struct wait_site place = wait->sort == A_LOCK ? asked : condition_site(target, &stack, &arena);
    struct site *site =
        asked.name && place.form != FORM_IDLE
            ? site_for(watch, &place, wait->sort == A_LOCK ? wait->class : place.name, asked.name)
            : NULL;
    if (!site)
        return asked.name;
    thread_vote_add(&site->waiter, waiter);
    if (now_ns - site->busy_ns > LONGEST_GAP_NS) {
        // It became busy at some time since the last search.
        site->counted_ns = now_ns - MIN(now_ns - watch->searched_ns, 2 * SEARCH_NS) / 2;
        site->records = 0;
        site->wants_holder = wait->sort == A_LOCK;
    }
    // A lock that is taken in several methods may have been counted at another site until it moved.
    site->counted_ns = MAX(site->counted_ns, watch->moved_counted_ns);
    struct found_lock *lock = &watch->locks[watch->lock_count++];
    *lock = (struct found_lock){*wait, site, (int64_t)((double)wait->seen / share), now_ns};
    lock->wait.class = must(strdup(wait->class));
    return true;
}

static int most_seen_first(const void *left, const void *right)
{
    int64_t a = ((const struct virtual_wait *)left)->seen, b = ((const struct virtual_wait *)right)->seen;
    return (a < b) - (a > b);
}

// A collector that moves objects meanwhile can spoil one search, but not all.
static void note_failure(struct virtual_watch *watch, bool failed)
{
    struct target *target = watch->inspector->target;
    watch->failures = failed ? MIN(watch->failures + 1, BLIND_AFTER_FAILURES + 1) : 0;
    if (watch->failures == BLIND_AFTER_FAILURES && !watch->runtime->may_be_hidden(target))
        admit_blindness(target);
}

static void search(struct virtual_watch *watch, int64_t now_ns)
{
    AUTO_ARENA struct arena arena = {0};
    struct virtual_search found = watch->runtime->search(watch->inspector->target, watch->place, &arena);
    for (size_t i = watch->lock_count; i--;)
        watch->locks[i].estimate = 0;
    list_sort(&found.waits, most_seen_first);
    int unwound = 0, understood = 0;
    list_for_each (wait, &found.waits) {
        struct found_lock *lock = watch->locks;
        while (lock < watch->locks + watch->lock_count && lock->wait.address != wait->address)
            lock++;
        // A condition that has one waiter is most likely that thread's own.
        bool is_wanted = wait->sort == A_LOCK || (wait->sort == MAYBE_A_POOL && wait->seen > 1);
        if (lock < watch->locks + watch->lock_count)
            lock->estimate = (int64_t)((double)wait->seen / found.share);
        else if (is_wanted && watch->lock_count < MAX_LOCKS && unwound++ < MAX_UNWOUND_AT_ONCE)
            understood += add_lock(watch, wait, found.share, now_ns);
    }
    note_failure(watch, found.failed || (unwound && !understood));
    for (size_t i = 0; i < watch->lock_count; i++)
        watch->fruitful_place = watch->locks[i].estimate ? watch->place : watch->fruitful_place;
    watch->place = found.next;
    watch->unsearched -= found.failed ? 0 : found.share;
}

static void find_holder(struct virtual_watch *watch, const struct found_lock *lock)
{
    AUTO_ARENA struct arena arena = {0};
    struct inspector *inspector = watch->inspector;
    snapshot_list threads = inspector_threads(inspector, &arena);
    struct ownership ownership =
        watch->runtime->find_owner(inspector->target, &lock->wait, threads.items, threads.count, &arena);
    struct thread *holder = ownership.ended_owner ? ownership.ended_owner
                                                  : holder_describe_virtual(inspector, &ownership, &arena);
    struct capture *capture = arena_allocate(&arena, sizeof(*capture));
    if (ownership.owner &&
        inspector_capture(inspector, ownership.owner->identity.tid, &ownership.proof, capture)) {
        struct stack stack = inspector_unwind(inspector, capture, &arena);
        holder = inspector_describe(inspector, capture, &stack, &arena);
    }
    thread_vote_add(&lock->site->holder, holder);
    lock->site->words.held_by_readers = (optional){ownership.is_shared, ownership.is_shared};
    lock->site->wants_holder = !holder && !ownership.is_shared;
}

static void count(struct virtual_watch *watch, int64_t now_ns)
{
    int64_t waiters[MAX_SITES] = {0};
    bool is_counted[MAX_SITES] = {0};
    for (size_t i = watch->lock_count; i--;) {
        struct found_lock *lock = &watch->locks[i];
        optional counted = watch->runtime->count_waiters(watch->inspector->target, &lock->wait);
        int64_t count = counted.known ? counted.value : lock->estimate;
        waiters[lock->site - watch->sites] += count;
        is_counted[lock->site - watch->sites] = true;
        lock->busy_ns = count ? now_ns : lock->busy_ns;
        if (count && lock->site->wants_holder)
            find_holder(watch, lock);
        if (now_ns - lock->busy_ns > LONGEST_GAP_NS)
            drop_lock(watch, i);
    }
    for (size_t i = 0; i < MAX_SITES; i++) {
        struct site *site = &watch->sites[i];
        if (!is_counted[i])
            continue;
        int64_t span_ns = MIN(now_ns - site->counted_ns, LONGEST_GAP_NS);
        site->counted_ns = now_ns;
        if (!waiters[i])
            continue;
        site->from_ns = site->total_ns ? site->from_ns : now_ns - span_ns;
        site->total_ns = add_saturating(site->total_ns, waiters[i] * span_ns);
        site->most_waiters = MAX(site->most_waiters, waiters[i]);
        site->busy_ns = now_ns;
    }
}

static void report_site(struct virtual_watch *watch, struct site *site)
{
    const struct target *target = watch->inspector->target;
    struct record record = target_record(target, RECORD_LOCK, site->from_ns);
    record.lock = site->words;
    record.lock.span_ns = known(site->busy_ns - site->from_ns);
    record.lock.total_ns = known(site->total_ns);
    record.lock.waiters = known(site->most_waiters);
    record.lock.waiters_is_lower_bound = known(true); // these all waited at once
    record.lock.waiter = site->waiter.leader;
    record.lock.holder = site->holder.leader;
    record_send(&target->sink, &record);
    site->total_ns = site->most_waiters = 0;
    site->records++;
    site->wants_holder = !lock_kind_is_pool(site->words.kind);
}

void virtual_watch_report(struct virtual_watch *watch)
{
    for (struct site *site = watch->sites; site < watch->sites + MAX_SITES; site++)
        if (site->total_ns)
            report_site(watch, site);
}

static void report_if_due(struct virtual_watch *watch, int64_t now_ns)
{
    for (struct site *site = watch->sites; site < watch->sites + MAX_SITES; site++) {
        bool is_early = site->records < MAX_EARLY_RECORDS && site->total_ns >= EARLY_REPORT_NS;
        if (site->total_ns && now_ns - site->from_ns >= (is_early ? EARLY_REPORT_NS : REPORT_NS))
            report_site(watch, site);
    }
}

// The threads that were waiting for a lock most likely still are, so it is looked for among those first.
static void forget_moved_locks(struct virtual_watch *watch)
{
    uint32_t pause_count = process_state_pause_count(watch->inspector->state);
    for (size_t i = pause_count == watch->pause_count ? 0 : watch->lock_count; i--;) {
        if (watch->locks[i].wait.type == LOCK_MONITOR)
            continue;
        watch->moved_counted_ns = MAX(watch->moved_counted_ns, watch->locks[i].site->counted_ns);
        drop_lock(watch, i);
        watch->place = watch->fruitful_place;
        watch->unsearched = 1;
    }
    watch->pause_count = pause_count;
}

static bool has_lost_a_lock(const struct virtual_watch *watch, int64_t now_ns)
{
    for (const struct site *site = watch->sites; site < watch->sites + MAX_SITES; site++)
        if (site->id && now_ns - site->busy_ns < LONGEST_GAP_NS && !has_lock(watch, site))
            return true;
    return false;
}

int64_t virtual_watch_poll(struct virtual_watch *watch, uint64_t activity, int64_t now_ns)
{
    forget_moved_locks(watch);
    watch->unsearched = activity == watch->activity ? watch->unsearched : 1;
    watch->activity = activity;
    // Finding a busy lock again is a part of counting it.
    bool is_lost = has_lost_a_lock(watch, now_ns);
    struct allowance *allowance = is_lost ? &watch->counting : &watch->searching;
    int64_t parts = is_lost ? COUNT_PARTS : SEARCH_PARTS, began_cpu_ns = clock_thread_cpu_ns();
    if (watch->unsearched > 0 &&
        now_ns >= MAX(watch->searched_ns + SEARCH_NS, allowance_next_ns(allowance, parts))) {
        search(watch, now_ns);
        watch->searched_ns = now_ns;
        allowance_pay(allowance, parts, began_cpu_ns, now_ns);
    }
    if (watch->lock_count && now_ns >= watch->next_count_ns) {
        began_cpu_ns = clock_thread_cpu_ns();
        count(watch, now_ns);
        allowance_pay(&watch->counting, COUNT_PARTS, began_cpu_ns, now_ns);
        watch->next_count_ns = MAX(now_ns + COUNT_NS, allowance_next_ns(&watch->counting, COUNT_PARTS));
    }
    report_if_due(watch, now_ns);
    return watch->lock_count ? watch->next_count_ns : QUEUE_FOREVER;
}
