// What a format keeps for each process that has not ended.
#include "format/process_table.h"

#include <inttypes.h>
#include <uthash.h>

// A pid, and any name that DNS allows.
#define KEY_BYTES 320

struct process_entry {
    char key[KEY_BYTES];
    void *state;
    UT_hash_handle hh;
};

static struct process_entry *entry_of(struct process_table *table, const struct record *record)
{
    char key[KEY_BYTES];
    snprintf(key, sizeof(key), "%" PRId64 " %s", record->pid.value, record->host);
    struct process_entry *entry;
    HASH_FIND_STR(table->entries, key, entry);
    if (!entry) {
        entry = allocate_zeroed(sizeof(*entry));
        memcpy(entry->key, key, strlen(key));
        HASH_ADD_STR(table->entries, key, entry);
    }
    return entry;
}

void **process_table_slot(struct process_table *table, const struct record *record)
{
    return &entry_of(table, record)->state;
}

void process_table_remove(struct process_table *table, const struct record *record)
{
    struct process_entry *entry = entry_of(table, record);
    HASH_DEL(table->entries, entry);
    free(entry);
}

void process_table_clear(struct process_table *table, void (*release)(void *state))
{
    struct process_entry *entry = table->entries;
    HASH_CLEAR(hh, table->entries);
    for (struct process_entry *next; entry; entry = next) {
        next = entry->hh.next;
        if (release)
            release(entry->state);
        free(entry);
    }
}
