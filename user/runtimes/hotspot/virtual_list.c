// Lists a JVM's virtual threads. Each container of threads has a ConcurrentHashMap of them.
#include "runtimes/hotspot/virtual_list.h"

#include "runtimes/hotspot/fields.h"

#define MAX_BOOT_CLASSES 32768
#define MAX_CONTAINERS 256
#define MAX_SLOTS 65536
#define MAX_RUNS 32768
#define MAX_CHAIN 16

bool virtual_list_is_virtual(const struct jvm *jvm, uint64_t thread_object)
{
    return jvm->virtual_threads.class &&
           objects_class_of(&jvm->objects, thread_object) == jvm->virtual_threads.class;
}

// The boot loader's classes are never unloaded, and new ones go to the front of its list.
static void find_containers(struct jvm *jvm)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    struct objects cached = jvm->objects;
    cached.memory = &cache->memory;
    struct virtual_threads *known = &jvm->virtual_threads;
    uint64_t loader = memory_u64(jvm->memory, known->class + jvm->layout.class_loader_data);
    uint64_t newest = memory_u64(jvm->memory, loader + jvm->layout.loader_classes), class = newest;
    for (int i = 0; class && class != known->searched_class && i < MAX_BOOT_CLASSES &&
                    !(known->containers && known->root);
         i++) {
        const char *name = objects_class_name(&cached, class, &arena);
        if (text_equals(name, "jdk.internal.vm.ThreadContainers"))
            known->containers = class;
        else if (text_equals(name, "jdk.internal.vm.ThreadContainers$RootContainer$TrackingRootContainer"))
            known->root = class;
        class = memory_u64(cached.memory, class + jvm->layout.class_next);
    }
    known->searched_class = newest;
}

typedef LIST_OF(struct java_array) table_list;

static void add_table(struct jvm *jvm, uint64_t set, table_list *tables, struct arena *arena)
{
    struct java_array table =
        objects_array(&jvm->objects, fields_reference(jvm, fields_reference(jvm, set, "map"), "table"));
    if (table.length)
        *list_append(arena, tables) = table;
}

static uint64_t slot_count(const table_list *tables)
{
    uint64_t count = 0;
    list_for_each (table, tables)
        count += table->length;
    return count;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

// Threads hash by their id, so those that started together are neighbours. Stepping by the golden ratio
// spreads any stretch of the walk evenly over them, and still comes to each slot once.
static uint64_t stride_for(uint64_t count)
{
    uint64_t stride = (uint64_t)((double)count * 0.618) + 1;
    while (common_divisor(count, stride) > 1)
        stride++;
    return stride;
}

// Goes round the slots of all the tables as if they were one. A large one is read in runs, to save reads.
static struct virtual_batch read_keys(struct jvm *jvm, const table_list *tables, uint64_t from, size_t limit,
                                      struct arena *arena)
{
    AUTO_CACHE struct memory_cache *cache = memory_cache_new(jvm->memory);
    struct objects slots = jvm->objects;
    slots.memory = &cache->memory;
    struct virtual_batch batch = {0};
    uint64_t slot_total = slot_count(tables), run = slot_total / MAX_RUNS + 1,
             runs = (slot_total + run - 1) / run, stride = runs ? stride_for(runs) : 1, count = runs * run,
             visited = 0;
    uint32_t key = 0, next = 0;
    for (; visited < MIN(count, MAX_SLOTS) && batch.threads.count < limit; visited++) {
        const struct java_array *table = tables->items;
        uint64_t step = (from + visited) % count, index = step / run * stride % runs * run + step % run;
        if (index >= slot_total)
            continue;
        for (; index >= table->length; table++)
            index -= table->length;
        uint64_t node = objects_element(&slots, table, index);
        if (node && !key) {
            key = fields_offset(jvm, objects_class_of(&jvm->objects, node), "key");
            next = fields_offset(jvm, objects_class_of(&jvm->objects, node), "next");
        }
        for (int i = 0; node && i < MAX_CHAIN; i++, node = objects_field(&jvm->objects, node, next))
            *list_append(arena, &batch.threads) = objects_field(&jvm->objects, node, key);
    }
    batch.share = count ? (double)visited / (double)count : 1;
    batch.next = count ? (from + visited) % count : 0;
    return batch;
}

// False if the JVM does not keep them where they should be.
static bool find_tables(struct jvm *jvm, table_list *tables, struct arena *arena)
{
    const struct virtual_threads *known = &jvm->virtual_threads;
    if (!known->containers || !known->root)
        find_containers(jvm);
    table_list registry = {0};
    uint64_t root = fields_static_reference(jvm, known->root, "VTHREADS");
    add_table(jvm, root, tables, arena);
    add_table(jvm, fields_static_reference(jvm, known->containers, "CONTAINER_REGISTRY"), &registry, arena);
    struct virtual_batch references = read_keys(jvm, &registry, 0, MAX_CONTAINERS, arena);
    list_for_each (reference, &references.threads) {
        uint64_t container = fields_reference(jvm, *reference, "referent"),
                 set = fields_reference(jvm, container, "threads");
        add_table(jvm, set ? set : fields_reference(jvm, container, "virtualThreads"), tables, arena);
    }
    // The scheduler has a container of its own, so the registry is never empty.
    return fields_reference(jvm, root, "map") && references.threads.count;
}

struct virtual_batch virtual_list_read(struct jvm *jvm, uint64_t from, size_t limit, struct arena *arena)
{
    table_list tables = {0};
    bool found = find_tables(jvm, &tables, arena);
    struct virtual_batch batch = read_keys(jvm, &tables, from, limit, arena);
    batch.failed = !found;
    return batch;
}

// A virtual thread's hash code is its id, and the map folds the upper half of that into the lower.
uint64_t virtual_list_find(struct jvm *jvm, int64_t id)
{
    AUTO_ARENA struct arena arena = {0};
    table_list tables = {0};
    if (jvm->virtual_threads.are_in_use)
        find_tables(jvm, &tables, &arena);
    uint32_t hash = (uint32_t)id ^ (uint32_t)id >> 16;
    list_for_each (table, &tables) {
        uint64_t node = objects_element(&jvm->objects, table, hash & (table->length - 1));
        for (int i = 0; node && i < MAX_CHAIN; i++, node = fields_reference(jvm, node, "next")) {
            uint64_t thread = fields_reference(jvm, node, "key");
            if (virtual_list_is_virtual(jvm, thread) && fields_long(jvm, thread, "tid") == id)
                return thread;
        }
    }
    return 0;
}
