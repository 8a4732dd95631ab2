// Lock wait time by stack, in the folded form that flame graph tools read.
#include <inttypes.h>
#include <unictype.h>
#include <unistr.h>
#include <uthash.h>

#include "format/format.h"

// Past this the sums so far are written and forgotten. Readers add up lines that repeat.
#define MAX_KEPT_BYTES (16 << 20)

struct stack_sum {
    char *frames;
    int64_t wait_ns;
    UT_hash_handle hh;
};

struct folded {
    struct format format;
    struct stack_sum *sums;
    size_t kept_bytes;
};

// The format has no escapes, so whatever a reader could take for a separator is replaced.
static void print_name(FILE *out, const char *name)
{
    if (!name || !*name)
        name = "[unknown]";
    for (const uint8_t *next = (const uint8_t *)name, *end = next + strlen(name); next < end;) {
        ucs4_t character;
        uint8_t bytes[4];
        next += u8_mbtouc(&character, next, end - next);
        if (character == ';' || !uc_is_general_category_withtable(
                                    character, UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_M | UC_CATEGORY_MASK_N |
                                                   UC_CATEGORY_MASK_P | UC_CATEGORY_MASK_S))
            character = '_';
        fwrite_unlocked(bytes, 1, u8_uctomb(bytes, character, sizeof(bytes)), out);
    }
}

static char *fold(const struct record *record)
{
    char *frames = NULL;
    size_t length;
    FILE *out = must(open_memstream(&frames, &length));
    const struct thread *waiter = record->lock.waiter;
    print_name(out, record->name);
    if (!waiter || !waiter->stack.count)
        fputs(";[unknown]", out);
    else if (waiter->stack_truncated.value)
        fputs(";[truncated]", out);
    for (size_t i = waiter ? waiter->stack.count : 0; i--;) {
        fputc(';', out);
        print_name(out, waiter->stack.items[i]);
    }
    fputs(";lock:", out);
    print_name(out, record->lock.lock);
    fclose(out);
    return must(frames);
}

static int by_frames(const struct stack_sum *left, const struct stack_sum *right)
{
    return strcmp(left->frames, right->frames);
}

static void flush_sums(struct folded *folded, FILE *out)
{
    HASH_SORT(folded->sums, by_frames);
    struct stack_sum *sum = folded->sums;
    HASH_CLEAR(hh, folded->sums);
    for (struct stack_sum *next; sum; sum = next) {
        next = sum->hh.next;
        fprintf(out, "%s %" PRId64 "\n", sum->frames, sum->wait_ns);
        free(sum->frames);
        free(sum);
    }
    folded->kept_bytes = 0;
}

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    struct folded *folded = (struct folded *)format;
    if (!record_is_contention(record) || !record->lock.total_ns.value)
        return;
    AUTO_FREE char *frames = fold(record);
    struct stack_sum *sum;
    HASH_FIND_STR(folded->sums, frames, sum);
    if (!sum) {
        sum = allocate_zeroed(sizeof(*sum));
        sum->frames = must(strdup(frames));
        HASH_ADD_KEYPTR(hh, folded->sums, sum->frames, strlen(frames), sum);
        folded->kept_bytes += sizeof(*sum) + strlen(frames);
    }
    sum->wait_ns = add_saturating(sum->wait_ns, record->lock.total_ns.value);
    if (folded->kept_bytes > MAX_KEPT_BYTES)
        flush_sums(folded, out);
}

static void finish(struct format *format, FILE *out)
{
    flush_sums((struct folded *)format, out);
    free(format);
}

struct format *folded_format_new(void)
{
    struct folded *folded = allocate_zeroed(sizeof(*folded));
    folded->format = (struct format){write_record, finish};
    return &folded->format;
}
