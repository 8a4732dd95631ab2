// One process's locks, and which of them each of the kernel side's keys belongs to.
#include "locks/lock_table.h"

#include <inttypes.h>

#include "locks/conditions.h"
#include "locks/idle.h"
#include "model/lock_ranking.h"

// A thread that was stopped between naming its lock and sleeping still names the old address after a move. So
// this few waits at a lock's old address do not show that it has stayed there.
#define STRAGGLING_WAITS 2
#define MAX_LOOKAHEAD 64

enum likeness {
    SAME_THREADS = 1 << 0,
    SAME_SITE = 1 << 1,
    SAME_ADDRESS = 1 << 2,
    SAME_SAMPLES = 1 << 3,
};

uint64_t lock_waits_count(const struct lock_waits *waits)
{
    uint64_t count = 0;
    for (int power = 0; power < WAIT_POWERS; power++)
        count += waits->counts[power];
    return count;
}

// With what all waits for one lock share.
static struct lock_key normalise(const struct lock_key *key, const struct wait_class *class)
{
    struct lock_key normal = *key;
    if (key->type == LOCK_NATIVE) {
        normal.address = wait_class_address(class, key->address, lock_name_hash(class->name));
        normal.detail = 0;
    } else if (lock_form_is_condition(class->form)) {
        normal = (struct lock_key){.type = LOCK_CONDITION,
                                   .address = site_path(class->site, lock_name_hash(class->name))};
    }
    return normal;
}

static bool stays_put(const struct lock_key *key)
{
    return key->type == LOCK_NATIVE || key->type == LOCK_CONDITION;
}

static struct address_samples *find_samples(const struct lock_table *table, const struct lock_key *key)
{
    struct address_samples *latest = NULL;
    for (size_t i = 0; i < table->address_count; i++) {
        struct address_samples *samples = table->addresses[i];
        if (samples->key.address == key->address && samples->key.detail == key->detail &&
            samples->key.type == key->type && samples->key.pause_count <= key->pause_count &&
            (!latest || samples->key.pause_count > latest->key.pause_count))
            latest = samples;
    }
    return latest;
}

static void free_samples(struct address_samples *samples)
{
    thread_vote_clear(&samples->waiter);
    thread_vote_clear(&samples->holder);
    free(samples->initialized_class);
    free(samples);
}

struct address_samples *lock_table_samples(struct lock_table *table, const struct lock_key *raw_key,
                                           const struct wait_class *class, bool is_new)
{
    struct lock_key key = normalise(raw_key, class);
    struct address_samples *samples = find_samples(table, &key);
    if (!samples || (is_new && samples->key.pause_count != key.pause_count)) {
        size_t place = table->address_count;
        if (place < MAX_ADDRESSES) {
            table->address_count++;
        } else {
            for (size_t i = place = 0; i < MAX_ADDRESSES; i++)
                place = table->addresses[i]->last_use < table->addresses[place]->last_use ? i : place;
            free_samples(table->addresses[place]);
        }
        samples = table->addresses[place] = allocate_zeroed(sizeof(*samples));
        samples->key = key;
    }
    samples->last_pause_count = MAX(samples->last_pause_count, key.pause_count);
    samples->last_use = ++table->uses;
    return samples;
}

// One that has not been waited on since the pause before last may be another object's by now.
static struct address_samples *current_samples(const struct lock_table *table, const struct lock_key *key)
{
    struct address_samples *samples = find_samples(table, key);
    return samples && samples->last_pause_count + 1 >= key->pause_count ? samples : NULL;
}

static bool has_site(const struct tracked_lock *lock, uint64_t site)
{
    for (size_t i = 0; i < MIN(lock->site_count, SITES_PER_LOCK); i++)
        if (lock->sites[i] == site)
            return true;
    return false;
}

static bool share_a_thread(const __u64 *waiters, const struct lock_waits *waits)
{
    for (size_t i = 0; i < COUNT_OF(waits->waiters); i++)
        if (waiters[i] & waits->waiters[i])
            return true;
    return false;
}

static void add_threads(__u64 *waiters, const struct lock_waits *waits)
{
    for (size_t i = 0; i < COUNT_OF(waits->waiters); i++)
        waiters[i] |= waits->waiters[i];
}

// 0 if these cannot be, or do not seem to be, waits for this lock.
static int likeness(const struct lock_table *table, const struct tracked_lock *lock,
                    const struct classified_waits *entry, const struct address_samples *samples)
{
    const struct lock_key *key = &entry->key;
    if (lock->class.form != entry->class->form)
        return 0;
    if (stays_put(key))
        return lock->address == key->address ? SAME_ADDRESS : 0;
    if (!wait_class_equals(&lock->class, entry->class))
        return key->class_may_be_stale && lock->address == key->address && table->batch - lock->batch <= 2
                   ? SAME_ADDRESS
                   : 0;
    // An idle monitor can be recycled with no pause.
    bool is_elsewhere = lock->address != key->address && lock->pause_count == key->pause_count &&
                        !lock->address_is_doubtful &&
                        (key->type != LOCK_MONITOR || lock->batch == table->batch);
    // A wait is summed when it ends, which can be after the lock has moved.
    bool same_samples = samples && samples->lock_id == lock->id;
    if (is_elsewhere && !(same_samples && lock_waits_count(&entry->waits) <= STRAGGLING_WAITS))
        return 0;
    bool site_is_known = samples && samples->site && lock->site_count;
    int score =
        (same_samples ? SAME_SAMPLES : 0) | (site_is_known && has_site(lock, samples->site) ? SAME_SITE : 0);
    if (lock->address == key->address &&
        (lock->pause_count + 1 >= key->pause_count || key->type == LOCK_MONITOR || !site_is_known || score))
        score |= SAME_ADDRESS;
    return score | ((score || !site_is_known) && share_a_thread(lock->recent_waiters.bits, &entry->waits)
                        ? SAME_THREADS
                        : 0);
}

static struct tracked_lock *likeliest(const struct lock_table *table, const struct classified_waits *entry,
                                      int *best_score)
{
    const struct address_samples *samples = current_samples(table, &entry->key);
    struct tracked_lock *best = NULL;
    *best_score = 0;
    for (size_t i = 0; i < table->lock_count; i++) {
        int score = likeness(table, table->locks[i], entry, samples);
        if (score > *best_score || (score && score == *best_score && table->locks[i]->batch > best->batch)) {
            best = table->locks[i];
            *best_score = score;
        }
    }
    return best;
}

// A thread's first wait at a lock that has just moved matches nothing. The threads that it waits with next
// can.
static struct classified_waits with_later_companions(const struct classified_waits *entry, size_t later_count)
{
    struct classified_waits widened = *entry;
    const struct classified_waits *end = entry + 1 + MIN(later_count, MAX_LOOKAHEAD);
    for (const struct classified_waits *own = entry; own < end; own++) {
        if (own->class != entry->class || !share_a_thread(widened.waits.waiters, &own->waits))
            continue;
        for (const struct classified_waits *other = entry; other < end; other++)
            if (other->class == own->class && other->key.address == own->key.address)
                add_threads(widened.waits.waiters, &other->waits);
    }
    return widened;
}

static void free_lock(struct tracked_lock *lock)
{
    thread_vote_clear(&lock->waiter);
    thread_vote_clear(&lock->holder);
    free((char *)lock->class.name);
    free(lock->initialized_class);
    free(lock);
}

// The place of the lock that has been quiet for longest, or the one past the limit if all are busy.
static size_t free_place(const struct lock_table *table)
{
    if (table->lock_count < MAX_LOCKS)
        return table->lock_count;
    size_t place = MAX_LOCKS;
    for (size_t i = 0; i < MAX_LOCKS; i++)
        if (!table->locks[i]->waits &&
            (place == MAX_LOCKS || table->locks[i]->batch < table->locks[place]->batch))
            place = i;
    return place;
}

// Another lock of the class whose waiter's stack was as deep, and so is most likely taken at the same place.
// One whose waiter is known is preferred, and then the least busy.
static struct tracked_lock *find_twin(const struct lock_table *table, const struct wait_class *class,
                                      uint32_t depth)
{
    struct tracked_lock *twin = NULL;
    for (size_t i = 0; depth && i < table->lock_count; i++) {
        struct tracked_lock *lock = table->locks[i];
        if (lock->depth == depth && wait_class_equals(&lock->class, class) &&
            (!twin || (!lock->waiter.leader == !twin->waiter.leader ? lock->total_ns < twin->total_ns
                                                                    : lock->waiter.leader != NULL)))
            twin = lock;
    }
    return twin;
}

static bool is_crowded(const struct lock_table *table)
{
    size_t busy = 0;
    for (size_t i = 0; i < table->lock_count; i++)
        busy += table->locks[i]->waits > 0;
    return busy >= MANY_LOCKS;
}

static void set_class(struct tracked_lock *lock, const struct wait_class *class)
{
    lock->class = *class;
    lock->class.name = class->name ? must(strdup(class->name)) : NULL;
}

static struct tracked_lock *new_lock(struct lock_table *table, const struct classified_waits *entry)
{
    size_t place = free_place(table);
    if (place == MAX_LOCKS && table->lock_count > MAX_LOCKS)
        return table->locks[place];
    if (place < table->lock_count)
        free_lock(table->locks[place]);
    else
        table->lock_count++;
    struct tracked_lock *lock = table->locks[place] = allocate_zeroed(sizeof(*lock));
    if (place < MAX_LOCKS)
        set_class(lock, entry->class);
    // A native lock that lost its place comes back with the same id. The top bit keeps it apart from the
    // numbered.
    lock->id = lock->class.form && stays_put(&entry->key)
                   ? site_path(entry->class->form, entry->key.address) | UINT64_C(1) << 63
                   : ++table->last_id;
    return lock;
}

static int64_t count_threads(const __u64 *waiters)
{
    int64_t count = 0;
    for (size_t i = 0; i < WAITER_BITS / 64; i++)
        count += __builtin_popcountll(waiters[i]);
    return count;
}

static void add_figures(struct tracked_lock *lock, const struct lock_waits *waits)
{
    lock->waits += (int64_t)lock_waits_count(waits);
    lock->total_ns += (int64_t)waits->total_ns;
    lock->max_ns = MAX(lock->max_ns, (int64_t)waits->max_ns);
    lock->from_ns = lock->from_ns ? MIN(lock->from_ns, (int64_t)waits->from_ns) : (int64_t)waits->from_ns;
    lock->until_ns = MAX(lock->until_ns, (int64_t)waits->until_ns);
    for (int power = 0; power < WAIT_POWERS; power++)
        lock->counts[power] += waits->counts[power];
    lock->is_shared |= count_threads(waits->waiters) > 1;
    add_threads(lock->waiters.bits, waits);
    add_threads(lock->recent_waiters.bits, waits);
}

static void move_votes(struct thread_vote *to, struct thread_vote *from)
{
    for (int i = 0; i < from->lead; i++)
        thread_vote_add(to, from->leader);
    thread_vote_clear(from);
}

static void name_initialized_class(struct tracked_lock *lock, char *name)
{
    free(lock->initialized_class);
    lock->initialized_class = name;
    lock->named_until_ns = 0;
    thread_vote_clear(&lock->holder);
}

static void take_samples(struct tracked_lock *lock, struct address_samples *samples, uint32_t pause_count)
{
    samples->lock_id = lock->id;
    samples->last_pause_count = MAX(samples->last_pause_count, pause_count);
    if (samples->site && !has_site(lock, samples->site))
        lock->sites[lock->site_count++ % SITES_PER_LOCK] = samples->site;
    if (samples->logger)
        lock->logger = samples->logger;
    if (samples->site)
        lock->is_class_init = samples->is_class_init;
    lock->is_shared |= samples->is_shared;
    if (samples->holder.leader || samples->is_held_by_readers)
        lock->is_held_by_readers = samples->is_held_by_readers;
    if (samples->holder.leader)
        lock->is_behind_queue = samples->is_behind_queue;
    if (samples->is_held_by_readers && !samples->holder.leader)
        thread_vote_clear(&lock->holder);
    samples->is_held_by_readers = false;
    if (samples->initialized_class) {
        name_initialized_class(lock, samples->initialized_class);
        samples->initialized_class = NULL;
    }
    move_votes(&lock->waiter, &samples->waiter);
    move_votes(&lock->holder, &samples->holder);
}

static void add_entry(struct lock_table *table, const struct classified_waits *entry, size_t later_count)
{
    const struct lock_key *key = &entry->key;
    int score;
    struct tracked_lock *lock = likeliest(table, entry, &score);
    if (!lock && !stays_put(key)) {
        struct classified_waits widened = with_later_companions(entry, later_count);
        lock = likeliest(table, &widened, &score);
    }
    struct tracked_lock *twin =
        !lock && is_crowded(table) ? find_twin(table, entry->class, entry->waits.depth) : NULL;
    if (!lock)
        lock = twin ? twin : new_lock(table, entry);
    add_figures(lock, &entry->waits);
    if (twin || !lock->class.form)
        return;
    lock->depth = entry->waits.depth ? entry->waits.depth : lock->depth;
    bool few = lock_waits_count(&entry->waits) <= STRAGGLING_WAITS, stayed = lock->address == key->address;
    if (key->pause_count > lock->pause_count ||
        (key->pause_count == lock->pause_count && (stayed || !few || !(score & SAME_SAMPLES)))) {
        lock->address_is_doubtful =
            stayed && few && (key->pause_count > lock->pause_count || lock->address_is_doubtful);
        lock->address = key->address;
        lock->pause_count = key->pause_count;
    }
    lock->batch = table->batch;
    if (!lock->class.name)
        set_class(lock, entry->class);
    if (entry->class->logger)
        lock->logger = entry->class->logger;
    struct address_samples *samples = current_samples(table, key);
    if (samples)
        take_samples(lock, samples, key->pause_count);
}

static int by_pause_count(const void *left, const void *right)
{
    const struct classified_waits *a = left, *b = right;
    if (a->key.pause_count != b->key.pause_count)
        return a->key.pause_count < b->key.pause_count ? -1 : 1;
    if (a->rank != b->rank)
        return b->rank - a->rank;
    return (a->waits.total_ns < b->waits.total_ns) - (a->waits.total_ns > b->waits.total_ns);
}

// In the order of the pauses between them, and then the surest matches first, so that a lock that has stayed
// put is not given away.
void lock_table_add_batch(struct lock_table *table, struct classified_waits *batch, size_t count)
{
    table->batch++;
    for (size_t i = 0; i < count; i++)
        batch[i].key = normalise(&batch[i].key, batch[i].class);
    if (count)
        qsort(batch, count, sizeof(*batch), by_pause_count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && batch[end].key.pause_count == batch[first].key.pause_count; end++)
            if (!stays_put(&batch[end].key))
                likeliest(table, &batch[end], &batch[end].rank);
        qsort(batch + first, end - first, sizeof(*batch), by_pause_count);
        for (size_t i = first; i < end; i++)
            add_entry(table, &batch[i], count - i - 1);
    }
}

void lock_table_gather_stacks(struct lock_table *table)
{
    for (size_t i = 0; i < table->address_count; i++) {
        struct address_samples *samples = table->addresses[i];
        for (size_t j = 0; (samples->waiter.leader || samples->holder.leader) && j < table->lock_count; j++)
            if (table->locks[j]->id == samples->lock_id)
                take_samples(table->locks[j], samples, 0);
    }
}

// The lock itself, or the twin that speaks for one with no stacks.
static const struct tracked_lock *as_seen(const struct lock_table *table, const struct tracked_lock *lock)
{
    const struct tracked_lock *twin =
        lock->waiter.leader ? NULL : find_twin(table, &lock->class, lock->depth);
    return twin ? twin : lock;
}

bool lock_table_is_idle(const struct lock_table *table, const struct tracked_lock *lock)
{
    if (lock_form_is_condition(lock->class.form))
        return !lock->is_shared && !lone_wait_counts(lock->class.lone_wait, lock->max_ns);
    lock = as_seen(table, lock);
    return lock->class.form &&
           lock_is_idle(table->frames, &lock->class, lock->waiter.leader, lock->holder.leader);
}

static void describe(const struct lock_frames *frames, const struct tracked_lock *seen, struct lock *record)
{
    const struct thread *waiter = seen->waiter.leader;
    bool is_managed = lock_form_is_managed(seen->class.form);
    record->lock = seen->class.name;
    record->kind = lock_form_kind(seen->is_class_init     ? FORM_CLASS_INIT
                                  : seen->is_behind_queue ? FORM_QUEUE
                                                          : seen->class.form);
    if (is_managed && waiter && waiter->stack.count)
        record->taken_in = waiter->stack.items[wait_site_depth(frames, &waiter->stack)];
    // Without a stack, there is no telling whose lock it is.
    record->logging = (optional){seen->logger != NULL, seen->site_count || seen->logger || !is_managed};
    record->log = seen->logger ? seen->logger->log : NULL;
    record->cure = seen->logger ? seen->logger->cure : NULL;
}

struct lock lock_table_take_record(const struct lock_table *table, struct tracked_lock *lock,
                                   struct arena *arena)
{
    // A wait at this place that began after those last reported is for another class.
    if (lock->class.form == FORM_CLASS_INIT && lock->named_until_ns && lock->from_ns >= lock->named_until_ns)
        name_initialized_class(lock, NULL);
    struct lock record = {
        .lock_id = arena_printf(arena, "%" PRIx64, lock->id),
        .lock = "(others)",
        .span_ns = known(MAX(lock->until_ns - lock->from_ns, 0)),
        .waits = known(lock->waits),
        .waiters = known(count_threads(lock->waiters.bits)),
        .idle = lock_table_is_idle(table, lock) ? known(true) : (optional){0},
        .held_by_readers = {lock->is_held_by_readers, lock->is_held_by_readers},
        .total_ns = known(lock->total_ns),
        .max_ns = known(lock->max_ns),
        .histogram = histogram_buckets_of(lock->counts, arena),
        .waiter = lock->waiter.leader,
        .holder = lock->holder.leader,
    };
    if (lock->class.form)
        describe(table->frames, as_seen(table, lock), &record);
    if (lock->initialized_class && lock->class.form == FORM_CLASS_INIT) {
        record.lock = lock->initialized_class;
        lock->named_until_ns = lock->until_ns;
    }
    lock->recent_waiters = lock->waiters;
    memset(&lock->waits, 0, sizeof(*lock) - offsetof(struct tracked_lock, waits));
    return record;
}

void lock_table_free(struct lock_table *table)
{
    while (table->lock_count)
        free_lock(table->locks[--table->lock_count]);
    while (table->address_count)
        free_samples(table->addresses[--table->address_count]);
}
