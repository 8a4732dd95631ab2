// However many files are offered at once, few are read at once.
#include "unit.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "symbols/file_cache.h"
#include "symbols/read_limiter.h"
#include "util/transient_error.h"

#define FILES 16

static atomic_int readers, crowded_reads, reads;

static void read_slowly(const struct elf_image *file, const void *question, void *result, size_t size)
{
    (void)file, (void)question, (void)result, (void)size;
    crowded_reads += ++readers > READERS_AT_ONCE;
    usleep(2000); // a chance for the others to come in
    readers--;
    reads++;
}

static void *ask(void *question)
{
    file_cache_ask(&(struct elf_image){.fd = -1}, question, read_slowly, &(char){0}, 1);
    return NULL;
}

TEST(files_are_read_a_few_at_a_time_and_each_once)
{
    static char questions[FILES];
    pthread_t threads[2 * FILES];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, ask, &questions[i % FILES]), 0);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
    assert_int_equal(crowded_reads, 0);
    assert_int_equal(reads, FILES);
}

static void fail_the_first_time(const struct elf_image *file, const void *question, void *result, size_t size)
{
    (void)file, (void)question, (void)size;
    static int attempts;
    *(int *)result = ++attempts;
    errno = attempts == 1 ? EIO : 0;
    transient_error_note();
}

TEST(a_file_that_could_not_be_read_is_read_again)
{
    static char question;
    const int expected[] = {1, 2, 2};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        int attempt;
        file_cache_ask(&(struct elf_image){.fd = -1}, &question, fail_the_first_time, &attempt,
                       sizeof(attempt));
        assert_int_equal(attempt, expected[i]);
    }
}
