// A .NET process's locks, and who holds them.
//
// The runtime carries out a monitor itself. Lock and ReaderWriterLockSlim are written in C#, and it sees only
// that their waiters wait for some event. Those are known by their frames, and found on the waiter's stack.
#include "runtimes/coreclr/managed_locks.h"

#include <linux/futex.h>

#include "runtimes/coreclr/types.h"

#define MONITOR_IS_LOCKED 1
#define WAITS_FOR_EVER UINT32_MAX
#define STACK_WORDS_SEARCHED 96
#define READER_COUNT_MASK 0x0fffffff

static const struct library_lock_class {
    const char *name;
    const char *owner;
    bool owner_is_tid; // or else a managed thread's id
    const char *readers;
    const char *events[4];
} library_locks[] = {
    {"System.Threading.Lock", "_owningThreadId", true, NULL, {"_waitEvent"}},
    {"System.Threading.ReaderWriterLockSlim",
     "_writeLockOwnerId",
     false,
     "_owners",
     {"_writeEvent", "_readEvent", "_upgradeEvent", "_waitUpgradeEvent"}},
};

_Static_assert(COUNT_OF(library_locks) == COUNT_OF(((struct clr *)0)->library_locks), "one for each");

// Its fields are looked up once its class has been loaded. NULL until then.
static const struct library_lock *layout_of(struct clr *clr, size_t index)
{
    const struct library_lock_class *named = &library_locks[index];
    struct library_lock *layout = &clr->library_locks[index];
    if (!layout->was_sought)
        *layout = (struct library_lock){true, .place = types_class_place(clr, named->name)};
    if (!layout->class && layout->place && (layout->class = memory_u64(clr->memory, layout->place))) {
        layout->owner = types_field_offset(clr, layout->class, named->owner);
        layout->readers = named->readers ? types_field_offset(clr, layout->class, named->readers) : 0;
        for (size_t i = 0; i < COUNT_OF(named->events) && named->events[i]; i++)
            layout->events[i] = types_field_offset(clr, layout->class, named->events[i]);
    }
    return layout->class ? layout : NULL;
}

static bool has_event_among(const struct memory *memory, uint64_t lock, const struct library_lock *layout,
                            const uint64_t *words)
{
    for (size_t i = 0; i < COUNT_OF(layout->events) && layout->events[i]; i++) {
        uint64_t event = memory_u64(memory, lock + layout->events[i]);
        for (size_t j = 0; event && j < STACK_WORDS_SEARCHED; j++)
            if (words[j] == event)
                return true;
    }
    return false;
}

// A stack has stale words too. The lock that is waited for has its event there with it. 0 if there is none.
static uint64_t find_library_lock(struct clr *clr, uint64_t thread, size_t *index)
{
    const struct library_lock *layouts[] = {layout_of(clr, 0), layout_of(clr, 1)};
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(clr->memory);
    uint64_t words[STACK_WORDS_SEARCHED] = {0};
    clr->memory->read(clr->memory, clr_thread_last_frame(clr, thread), words, sizeof(words));
    for (size_t i = 0; i < COUNT_OF(words) && (layouts[0] || layouts[1]); i++) {
        uint64_t class =
            words[i] % sizeof(class) || words[i] <= UINT32_MAX ? 0 : clr_class_of(&cache->memory, words[i]);
        for (*index = 0; class && *index < COUNT_OF(layouts); ++*index)
            if (layouts[*index] && layouts[*index]->class == class &&
                has_event_among(&cache->memory, words[i], layouts[*index], words))
                return words[i];
    }
    return 0;
}

static uint64_t class_of_monitor(const struct clr *clr, uint64_t monitor)
{
    uint64_t index =
        memory_u32(clr->memory, monitor + clr->version->monitor_sync_index) & CORECLR_SYNC_INDEX_MASK;
    uint64_t entry =
        memory_u64(clr->memory, coreclr_config(clr->target)->sync_table) + index * CORECLR_SYNC_ENTRY_BYTES;
    return clr_class_of(clr->memory, memory_u64(clr->memory, entry + CORECLR_SYNC_OBJECT_OFFSET));
}

struct lock_key managed_locks_key(struct clr *clr, uint64_t thread, const struct clr_wait *wait)
{
    if (wait->initializer_lock)
        return (struct lock_key){wait->initializer_lock, wait->initializer.subject | CORECLR_INITIALIZER,
                                 .type = LOCK_MONITOR};
    if (wait->sort == CORECLR_WAIT_IN_RUNTIME)
        return (struct lock_key){wait->item.monitor, class_of_monitor(clr, wait->item.monitor),
                                 .type = LOCK_MONITOR};
    size_t index;
    uint64_t lock = wait->sort == CORECLR_WAIT_OTHER ? find_library_lock(clr, thread, &index) : 0;
    return lock ? (struct lock_key){lock, clr->library_locks[index].class, .type = LOCK_PARK_BLOCKER}
                : (struct lock_key){wait->item.monitor, .type = LOCK_CONDITION};
}

static const char *lock_class(struct target *target, const struct lock_key *key, enum lock_sort *sort,
                              struct arena *arena)
{
    struct clr *clr = target->runtime_state;
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(clr->memory);
    *sort = key->type != LOCK_MONITOR           ? MAYBE_A_POOL
            : key->detail & CORECLR_INITIALIZER ? AN_INITIALIZER
                                                : A_LOCK;
    return types_class_name(clr, &cache->memory, key->detail & CORECLR_CLASS_MASK, arena);
}

// How a lock names its owner.
enum owner_form {
    BY_TID,
    BY_THREAD,
    BY_MANAGED_ID,
};

struct owner_search {
    struct clr *clr;
    const struct thread_snapshot *threads;
    size_t count;
    struct arena *arena;
};

static const struct thread_snapshot *find_thread(const struct owner_search *search, enum owner_form form,
                                                 uint64_t owner)
{
    for (const struct thread_snapshot *each = search->threads; each < search->threads + search->count;
         each++) {
        uint64_t thread = form == BY_TID ? 0 : clr_thread_at(search->clr, each->registers.thread_pointer);
        if (owner == (form == BY_TID                 ? each->own_tid
                      : form == BY_THREAD || !thread ? thread
                                                     : clr_thread_id(search->clr, thread)))
            return each;
    }
    return NULL;
}

// An owner that is not among the threads may have started since they were listed.
static bool has_ended(struct owner_search search, enum owner_form form, const struct sample_filter *proof)
{
    struct target *target = search.clr->target;
    search.threads = target->list_threads(target->describe_context, &search.count, search.arena);
    return (long)search.count == process_status_number(&target->process, "Threads") &&
           !find_thread(&search, form, proof->value) &&
           (memory_u64(search.clr->memory, proof->address) & proof->mask) == proof->value;
}

static struct ownership read_owner(const struct owner_search *search, enum owner_form form, uint64_t address)
{
    uint64_t mask = form == BY_THREAD ? UINT64_MAX : UINT32_MAX;
    struct ownership ownership = {.proof = {address, mask, memory_u64(search->clr->memory, address) & mask}};
    if (!ownership.proof.value || (form == BY_MANAGED_ID && (int32_t)ownership.proof.value < 0))
        return ownership;
    ownership.owner = find_thread(search, form, ownership.proof.value);
    if (!ownership.owner && has_ended(*search, form, &ownership.proof))
        ownership.ended_owner = arena_allocate(search->arena, sizeof(*ownership.ended_owner));
    return ownership;
}

// glibc waits by the wall clock only if there is no time limit.
static bool wait_may_end(const struct target *target, const struct thread_snapshot *waiter)
{
    return !target->libc->times_by_bitset || !(waiter->registers.syscall_arguments[1] & FUTEX_CLOCK_REALTIME);
}

static struct ownership find_library_owner(const struct owner_search *search,
                                           const struct thread_snapshot *waiter, uint64_t thread)
{
    struct clr *clr = search->clr;
    size_t index;
    uint64_t lock = find_library_lock(clr, thread, &index);
    const struct library_lock *layout = lock ? &clr->library_locks[index] : NULL;
    if (!layout || !layout->owner)
        return (struct ownership){0};
    struct ownership ownership =
        read_owner(search, library_locks[index].owner_is_tid ? BY_TID : BY_MANAGED_ID, lock + layout->owner);
    ownership.is_shared = layout->readers &&
                          memory_u32(clr->memory, lock + layout->readers) & READER_COUNT_MASK &&
                          !ownership.owner;
    ownership.may_give_up = wait_may_end(clr->target, waiter);
    return ownership;
}

static struct ownership find_owner(struct target *target, const struct thread_snapshot *waiter,
                                   const struct thread_snapshot *threads, size_t thread_count,
                                   struct arena *arena)
{
    struct clr *clr = target->runtime_state;
    struct owner_search search = {clr, threads, thread_count, arena};
    uint64_t thread = clr_thread_at(clr, waiter->registers.thread_pointer);
    struct clr_wait wait = thread ? clr_thread_wait(clr, thread) : (struct clr_wait){0};
    struct ownership ownership = {0};
    if (wait.initializer_lock) {
        ownership = read_owner(&search, BY_THREAD, wait.initializer_lock);
        ownership.lock = types_class_name(clr, clr->memory, wait.initializer.subject, arena);
    } else if (wait.sort == CORECLR_WAIT_OTHER) {
        ownership = find_library_owner(&search, waiter, thread);
    } else if (wait.sort == CORECLR_WAIT_IN_RUNTIME &&
               memory_u32(clr->memory, wait.item.monitor) & MONITOR_IS_LOCKED) {
        ownership = read_owner(&search, clr->version->major < 8 ? BY_THREAD : BY_TID,
                               wait.item.monitor + clr->version->monitor_owner);
        ownership.may_give_up = wait.item.timeout_ms != WAITS_FOR_EVER;
    }
    return ownership;
}

const struct runtime_locks coreclr_locks = {.lock_class = lock_class, .find_owner = find_owner};
