// Something for each process that has not ended.
#include "model/process_table.h"

#include <inttypes.h>
#include <uthash.h>

// A pid, and any name that DNS allows.
#define KEY_BYTES 320

struct process_entry {
    char key[KEY_BYTES];
    void *state;
    UT_hash_handle hh;
};

static void make_key(char key[KEY_BYTES], const char *host, int64_t pid)
{
    snprintf(key, KEY_BYTES, "%" PRId64 " %s", pid, host);
}

static struct process_entry *entry_of(const struct process_table *table, const char *host, int64_t pid)
{
    char key[KEY_BYTES];
    make_key(key, host, pid);
    struct process_entry *entry;
    HASH_FIND_STR(table->entries, key, entry);
    return entry;
}

void *process_table_find(const struct process_table *table, const char *host, int64_t pid)
{
    const struct process_entry *entry = entry_of(table, host, pid);
    return entry ? entry->state : NULL;
}

void process_table_add(struct process_table *table, const char *host, int64_t pid, void *state)
{
    struct process_entry *entry = allocate_zeroed(sizeof(*entry));
    make_key(entry->key, host, pid);
    entry->state = state;
    HASH_ADD_STR(table->entries, key, entry);
}

static void *take(struct process_table *table, struct process_entry *entry)
{
    if (!entry)
        return NULL;
    void *state = entry->state;
    HASH_DEL(table->entries, entry);
    free(entry);
    return state;
}

void *process_table_take(struct process_table *table, const char *host, int64_t pid)
{
    return take(table, entry_of(table, host, pid));
}

void *process_table_take_oldest(struct process_table *table)
{
    return take(table, table->entries);
}
