// One process's locks, and which of them each of the kernel side's keys belongs to.
#include "locks/lock_table.h"

#include <inttypes.h>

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
    SAME_SIGHTING = 1 << 3,
};

uint64_t lock_waits_count(const struct lock_waits *waits)
{
    uint64_t count = 0;
    for (int power = 0; power < WAIT_POWERS; power++)
        count += waits->counts[power];
    return count;
}

uint64_t lock_name_hash(const char *name)
{
    uint64_t hash = 0;
    for (; name && *name; name++)
        hash = site_path(hash, (uint8_t)*name);
    return hash;
}

// With what all waits for one lock share.
static struct lock_key normalise(const struct lock_key *key, const struct wait_class *class)
{
    struct lock_key normal = *key;
    if (key->type == LOCK_NATIVE) {
        normal.address = lock_form_address(class->form, key->address, lock_name_hash(class->name));
        normal.detail = 0;
    }
    return normal;
}

static struct sighting *find_sighting(const struct lock_table *table, const struct lock_key *key)
{
    struct sighting *latest = NULL;
    for (size_t i = 0; i < table->sighting_count; i++) {
        struct sighting *sighting = table->sightings[i];
        if (sighting->key.address == key->address && sighting->key.detail == key->detail &&
            sighting->key.type == key->type && sighting->key.epoch <= key->epoch &&
            (!latest || sighting->key.epoch > latest->key.epoch))
            latest = sighting;
    }
    return latest;
}

static void free_sighting(struct sighting *sighting)
{
    thread_vote_clear(&sighting->waiter);
    thread_vote_clear(&sighting->holder);
    free(sighting);
}

struct sighting *lock_table_sight(struct lock_table *table, const struct lock_key *raw_key,
                                  const struct wait_class *class, bool is_new)
{
    struct lock_key key = normalise(raw_key, class);
    struct sighting *sighting = find_sighting(table, &key);
    if (!sighting || (is_new && sighting->key.epoch != key.epoch)) {
        size_t place = table->sighting_count;
        if (place < MAX_SIGHTINGS) {
            table->sighting_count++;
        } else {
            for (size_t i = place = 0; i < MAX_SIGHTINGS; i++)
                place = table->sightings[i]->last_use < table->sightings[place]->last_use ? i : place;
            free_sighting(table->sightings[place]);
        }
        sighting = table->sightings[place] = allocate_zeroed(sizeof(*sighting));
        sighting->key = key;
    }
    sighting->last_epoch = MAX(sighting->last_epoch, key.epoch);
    sighting->last_use = ++table->uses;
    return sighting;
}

// One that has not been waited on since the pause before last may be another object's by now.
static struct sighting *current_sighting(const struct lock_table *table, const struct lock_key *key)
{
    struct sighting *sighting = find_sighting(table, key);
    return sighting && sighting->last_epoch + 1 >= key->epoch ? sighting : NULL;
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
                    const struct classified_waits *entry, const struct sighting *sighting)
{
    const struct lock_key *key = &entry->key;
    if (lock->class.form != entry->class->form)
        return 0;
    if (key->type == LOCK_NATIVE)
        return lock->address == key->address ? SAME_ADDRESS : 0;
    if (!wait_class_equals(&lock->class, entry->class))
        return key->class_may_be_stale && lock->address == key->address && table->batch - lock->batch <= 2
                   ? SAME_ADDRESS
                   : 0;
    // An idle monitor can be recycled with no pause.
    bool is_elsewhere = lock->address != key->address && lock->epoch == key->epoch &&
                        !lock->address_is_doubtful &&
                        (key->type != LOCK_MONITOR || lock->batch == table->batch);
    // A wait is summed when it ends, which can be after the lock has moved.
    bool same_sighting = sighting && sighting->lock_id == lock->id;
    if (is_elsewhere && !(same_sighting && lock_waits_count(&entry->waits) <= STRAGGLING_WAITS))
        return 0;
    bool site_is_known = sighting && sighting->site && lock->site_count;
    int score = (same_sighting ? SAME_SIGHTING : 0) |
                (site_is_known && has_site(lock, sighting->site) ? SAME_SITE : 0);
    if (lock->address == key->address &&
        (lock->epoch + 1 >= key->epoch || key->type == LOCK_MONITOR || !site_is_known || score))
        score |= SAME_ADDRESS;
    return score | ((score || !site_is_known) && share_a_thread(lock->recent_waiters.bits, &entry->waits)
                        ? SAME_THREADS
                        : 0);
}

static struct tracked_lock *likeliest(const struct lock_table *table, const struct classified_waits *entry,
                                      int *best_score)
{
    const struct sighting *sighting = current_sighting(table, &entry->key);
    struct tracked_lock *best = NULL;
    *best_score = 0;
    for (size_t i = 0; i < table->lock_count; i++) {
        int score = likeness(table, table->locks[i], entry, sighting);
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
    lock->id = lock->class.form && entry->key.type == LOCK_NATIVE
                   ? site_path(entry->class->form, entry->key.address) | UINT64_C(1) << 63
                   : ++table->last_id;
    return lock;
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
    add_threads(lock->waiters.bits, waits);
    add_threads(lock->recent_waiters.bits, waits);
}

static void move_votes(struct thread_vote *to, struct thread_vote *from)
{
    for (int i = 0; i < from->lead; i++)
        thread_vote_add(to, from->leader);
    thread_vote_clear(from);
}

static void take_sighting(struct tracked_lock *lock, struct sighting *sighting, uint32_t epoch)
{
    sighting->lock_id = lock->id;
    sighting->last_epoch = MAX(sighting->last_epoch, epoch);
    if (sighting->site && !has_site(lock, sighting->site))
        lock->sites[lock->site_count++ % SITES_PER_LOCK] = sighting->site;
    if (sighting->logger)
        lock->logger = sighting->logger;
    if (sighting->site)
        lock->is_class_init = sighting->is_class_init;
    move_votes(&lock->waiter, &sighting->waiter);
    move_votes(&lock->holder, &sighting->holder);
}

static void add_entry(struct lock_table *table, const struct classified_waits *entry, size_t later_count)
{
    const struct lock_key *key = &entry->key;
    int score;
    struct tracked_lock *lock = likeliest(table, entry, &score);
    if (!lock && key->type != LOCK_NATIVE) {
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
    if (key->epoch > lock->epoch ||
        (key->epoch == lock->epoch && (stayed || !few || !(score & SAME_SIGHTING)))) {
        lock->address_is_doubtful = stayed && few && (key->epoch > lock->epoch || lock->address_is_doubtful);
        lock->address = key->address;
        lock->epoch = key->epoch;
    }
    lock->batch = table->batch;
    if (!lock->class.name)
        set_class(lock, entry->class);
    if (entry->class->logger)
        lock->logger = entry->class->logger;
    struct sighting *sighting = current_sighting(table, key);
    if (sighting)
        take_sighting(lock, sighting, key->epoch);
}

static int by_epoch(const void *left, const void *right)
{
    const struct classified_waits *a = left, *b = right;
    if (a->key.epoch != b->key.epoch)
        return a->key.epoch < b->key.epoch ? -1 : 1;
    if (a->rank != b->rank)
        return b->rank - a->rank;
    return (a->waits.total_ns < b->waits.total_ns) - (a->waits.total_ns > b->waits.total_ns);
}

// Epoch by epoch, and in each the surest matches first, so that a lock that has stayed put is not given away.
void lock_table_add_batch(struct lock_table *table, struct classified_waits *batch, size_t count)
{
    table->batch++;
    for (size_t i = 0; i < count; i++)
        batch[i].key = normalise(&batch[i].key, batch[i].class);
    if (count)
        qsort(batch, count, sizeof(*batch), by_epoch);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && batch[end].key.epoch == batch[first].key.epoch; end++)
            if (batch[end].key.type != LOCK_NATIVE)
                likeliest(table, &batch[end], &batch[end].rank);
        qsort(batch + first, end - first, sizeof(*batch), by_epoch);
        for (size_t i = first; i < end; i++)
            add_entry(table, &batch[i], count - i - 1);
    }
}

void lock_table_gather_stacks(struct lock_table *table)
{
    for (size_t i = 0; i < table->sighting_count; i++) {
        struct sighting *sighting = table->sightings[i];
        for (size_t j = 0; (sighting->waiter.leader || sighting->holder.leader) && j < table->lock_count; j++)
            if (table->locks[j]->id == sighting->lock_id)
                take_sighting(table->locks[j], sighting, 0);
    }
}

// `seen` is the lock itself, or the twin that speaks for one with no stacks.
static void describe(const struct lock_frames *frames, const struct tracked_lock *seen, struct lock *record)
{
    const struct thread *waiter = seen->waiter.leader;
    bool is_managed = seen->class.form == FORM_MONITOR || seen->class.form == FORM_JUC;
    record->lock = seen->class.name;
    record->kind = seen->is_class_init ? LOCK_KIND_CLASS_INIT : lock_form_kind(seen->class.form);
    if (is_managed && waiter && waiter->stack.count)
        record->taken_in = waiter->stack.items[wait_site_depth(frames, &waiter->stack)];
    if (lock_is_idle(frames, &seen->class, waiter, seen->holder.leader))
        record->idle = known(true);
    // Without a stack, there is no telling whose lock it is.
    record->logging = (optional){seen->logger != NULL, seen->site_count || seen->logger || !is_managed};
    record->log = seen->logger ? seen->logger->log : NULL;
    record->cure = seen->logger ? seen->logger->cure : NULL;
}

struct lock lock_table_take_record(const struct lock_table *table, struct tracked_lock *lock,
                                   struct arena *arena)
{
    int64_t waiters = 0;
    for (size_t i = 0; i < COUNT_OF(lock->waiters.bits); i++)
        waiters += __builtin_popcountll(lock->waiters.bits[i]);
    struct lock record = {
        .lock_id = arena_printf(arena, "%" PRIx64, lock->id),
        .lock = "(others)",
        .span_ns = known(MAX(lock->until_ns - lock->from_ns, 0)),
        .waits = known(lock->waits),
        .waiters = known(waiters),
        .total_ns = known(lock->total_ns),
        .max_ns = known(lock->max_ns),
        .histogram = histogram_buckets_of(lock->counts, arena),
        .waiter = lock->waiter.leader,
        .holder = lock->holder.leader,
    };
    const struct tracked_lock *twin = record.waiter ? NULL : find_twin(table, &lock->class, lock->depth);
    if (lock->class.form)
        describe(table->frames, twin ? twin : lock, &record);
    lock->recent_waiters = lock->waiters;
    memset(&lock->waits, 0, sizeof(*lock) - offsetof(struct tracked_lock, waits));
    return record;
}

void lock_table_free(struct lock_table *table)
{
    while (table->lock_count)
        free_lock(table->locks[--table->lock_count]);
    while (table->sighting_count)
        free_sighting(table->sightings[--table->sighting_count]);
}
