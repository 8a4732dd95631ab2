// Remembers what was worked out from a file.
#include "symbols/file_cache.h"

#include <pthread.h>

#include "symbols/read_limiter.h"
#include "util/transient_error.h"

#define CACHED_FILES 64

struct cache_key {
    const void *question;
    struct file_identity file;
};

static struct cache_entry {
    struct cache_key key;
    bool being_read;
    uint64_t last_use;
    void *result;
} cache[CACHED_FILES];

static uint64_t uses;
static pthread_mutex_t cache_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t cache_changed = PTHREAD_COND_INITIALIZER;

static bool same_key(const struct cache_key *a, const struct cache_key *b)
{
    return a->question == b->question && file_identity_equals(&a->file, &b->file);
}

// The entry with this key, or else the one to give up for it, or NULL if every one is being read.
static struct cache_entry *entry_for(const struct cache_key *key)
{
    struct cache_entry *oldest = NULL;
    for (struct cache_entry *entry = cache; entry < cache + CACHED_FILES; entry++) {
        if (same_key(&entry->key, key))
            return entry;
        if (!entry->being_read && (!oldest || entry->last_use < oldest->last_use))
            oldest = entry;
    }
    return oldest;
}

void file_cache_ask(const struct elf_image *file, const void *question,
                    void (*answer)(const struct elf_image *file, const void *question, void *result,
                                   size_t size),
                    void *result, size_t size)
{
    struct cache_key key = {question, elf_image_identity(file)};
    pthread_mutex_lock(&cache_mutex);
    struct cache_entry *entry;
    while (!(entry = entry_for(&key)) || entry->being_read)
        pthread_cond_wait(&cache_changed, &cache_mutex);
    if (!same_key(&entry->key, &key)) {
        entry->key = key;
        free(entry->result);
        entry->result = allocate_zeroed(size);
        entry->being_read = true;
        pthread_mutex_unlock(&cache_mutex);
        int64_t ticket = read_limiter_enter();
        unsigned errors = transient_error_count();
        answer(file, question, entry->result, size);
        read_limiter_leave(ticket);
        pthread_mutex_lock(&cache_mutex);
        if (transient_error_count() != errors)
            entry->key.question = NULL;
        entry->being_read = false;
        pthread_cond_broadcast(&cache_changed);
    }
    entry->last_use = ++uses;
    memcpy(result, entry->result, size);
    pthread_mutex_unlock(&cache_mutex);
}
