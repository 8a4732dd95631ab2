// One self-contained page: the files in page/, which the Makefile joins, around a digest of the records.
#include "format/format.h"
#include "format/html/digest.h"
#include "model/finding_log.h"

#define DUMP_FLAGS (JSON_STYLE | JSON_ENCODE_ANY)
// A key and its punctuation.
#define BYTES_AROUND_A_VALUE 16

// How full the page may be after each part, so that what one leaves unused goes to the next.
#define FULL_AFTER_SKIPS 900000
#define FULL_AFTER_WORST_PAUSES 1900000
#define FULL_AFTER_PROCESSES 3500000
#define FULL_AFTER_FINDINGS 4500000
#define FULL_AFTER_TIMELINES 6000000
#define FULL_AFTER_LOCKS 6500000
#define FULL_AFTER_DETAILS 8700000
#define FULL_AFTER_TABLES 9500000

static const char *const lane_names[LANE_COUNT] = {
    [LANE_PAUSE] = "pause", [LANE_STALL] = "stall",
    [LANE_CYCLE] = "cycle", [LANE_ALLOC_STALL] = "alloc_stall",
    [LANE_LOST] = "lost",
};

struct contents {
    const struct digest *digest;
    json_t *processes; // one for each of the digest's first profiles
    size_t bytes;
};

// Without a "<", nothing can end the script element or open a comment. JSON has one only inside strings.
static int write_escaped(const char *bytes, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++)
        if (bytes[i] == '<')
            fputs("\\u003c", out);
        else
            fputc_unlocked(bytes[i], out);
    return 0;
}

static int count_escaped(const char *bytes, size_t size, void *count)
{
    for (size_t i = 0; i < size; i++)
        *(size_t *)count += bytes[i] == '<' ? strlen("\\u003c") : 1;
    return 0;
}

// Gives the value back if it fits. Otherwise frees it and returns NULL, which Jansson adds to nothing.
static json_t *fit(struct contents *contents, json_t *value, size_t full)
{
    size_t bytes = contents->bytes + BYTES_AROUND_A_VALUE;
    if (value && json_dump_callback(value, count_escaped, &bytes, DUMP_FLAGS) == 0 && bytes <= full) {
        contents->bytes = bytes;
        return value;
    }
    json_decref(value);
    return NULL;
}

// For what the page shows under its process's name.
static json_t *nameless(const struct excerpt *excerpt)
{
    json_t *json = excerpt_to_json(excerpt);
    json_object_del(json, "host");
    json_object_del(json, "pid");
    json_object_del(json, "name");
    return json;
}

static json_t *list_skips(struct contents *contents)
{
    json_t *skips = json_array();
    list_for_each (skip, &contents->digest->skips)
        json_array_append_new(skips, fit(contents, excerpt_to_json(*skip), FULL_AFTER_SKIPS));
    return skips;
}

static json_t *list_worst_pauses(struct contents *contents)
{
    json_t *pauses = json_array();
    const struct longest *worst = &contents->digest->worst_pauses;
    for (size_t i = 0; i < worst->count; i++) {
        json_t *pause = excerpt_to_json(worst->marks[i].excerpt);
        json_object_set_new(pause, "process", json_integer(worst->marks[i].process));
        if (json_array_append_new(pauses, fit(contents, pause, FULL_AFTER_WORST_PAUSES)) != 0)
            break;
    }
    return pauses;
}

static json_t *describe(const struct profile *profile)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < LANE_COUNT; i++)
        if (profile->lanes[i].count)
            json_object_set_new(counts, lane_names[i], json_integer(profile->lanes[i].count));
    return json_pack("{si sI sI so so* so* sO* so si si s[] s[] s[]}", "id", profile->id, "begin_us",
                     (json_int_t)profile->begin_us, "end_us", (json_int_t)profile->end_us, "summary",
                     excerpt_to_json(profile->figures), "attach", nameless(profile->attach), "detach_reason",
                     json_of_text(profile->detach_reason), "lost", profile->lost, "counts", counts,
                     "lock_count", (int)profile->locks.count, "finding_count", (int)profile->findings.count,
                     "findings", "locks", "details");
}

static void add_processes(struct contents *contents)
{
    list_for_each (profile, &contents->digest->profiles)
        if (json_array_append_new(contents->processes,
                                  fit(contents, describe(*profile), FULL_AFTER_PROCESSES)))
            break;
}

static void add_timelines(struct contents *contents)
{
    for (size_t rank = 0; rank < json_array_size(contents->processes); rank++) {
        const struct profile *profile = contents->digest->profiles.items[rank];
        json_t *lanes = json_object();
        for (size_t i = 0; i < LANE_COUNT; i++)
            if (profile->lanes[i].count)
                json_object_set_new(lanes, lane_names[i],
                                    lane_to_json(&profile->lanes[i], profile->begin_us));
        json_object_set_new(json_array_get(contents->processes, rank), "lanes",
                            fit(contents, lanes, FULL_AFTER_TIMELINES));
    }
}

static bool append_to(struct contents *contents, size_t rank, const char *list, const struct excerpt *excerpt,
                      size_t full)
{
    json_t *array = json_object_get(json_array_get(contents->processes, rank), list);
    return json_array_append_new(array, fit(contents, nameless(excerpt), full)) == 0;
}

// Every process's worst, then every process's second worst, and so on.
static void add_findings(struct contents *contents)
{
    for (size_t place = 0; place < FINDING_LOG_MAX; place++) {
        for (size_t rank = 0; rank < json_array_size(contents->processes); rank++) {
            const excerpt_list *findings = &contents->digest->profiles.items[rank]->findings;
            if (place < findings->count &&
                !append_to(contents, rank, "findings", findings->items[place], FULL_AFTER_FINDINGS))
                return;
        }
    }
}

// The worst of all processes first.
static void add_locks(struct contents *contents)
{
    struct longest locks = {0};
    for (size_t rank = 0; rank < json_array_size(contents->processes); rank++)
        list_for_each (lock, &contents->digest->profiles.items[rank]->locks)
            longest_add(&locks, (struct mark){.ns = (*lock)->record.lock.total_ns.value,
                                              .process = (int)rank,
                                              .excerpt = *lock});
    longest_sort(&locks);
    for (size_t i = 0; i < locks.count; i++)
        if (!append_to(contents, locks.marks[i].process, "locks", locks.marks[i].excerpt, FULL_AFTER_LOCKS))
            break;
    free(locks.marks); // The excerpts were only borrowed.
}

// Every process's longest, then every process's second longest, and so on.
static void add_details(struct contents *contents)
{
    for (size_t place = 0; place < contents->digest->allowance.details; place++) {
        for (size_t lane = 0; lane < LANE_COUNT; lane++) {
            for (size_t rank = 0; rank < json_array_size(contents->processes); rank++) {
                const struct longest *details = &contents->digest->profiles.items[rank]->lanes[lane].details;
                if (place < details->count &&
                    !append_to(contents, rank, "details", details->marks[place].excerpt, FULL_AFTER_DETAILS))
                    return;
            }
        }
    }
}

static void add_tables(struct contents *contents)
{
    for (size_t rank = 0; rank < json_array_size(contents->processes); rank++) {
        json_t *tables = nameless(contents->digest->profiles.items[rank]->tables);
        json_object_set_new(json_array_get(contents->processes, rank), "tables",
                            fit(contents, tables, FULL_AFTER_TABLES));
    }
}

// Writes as much of a closed digest as fits the page, as JSON that is safe inside a script element.
static void contents_write(FILE *out, const struct digest *digest)
{
    struct contents contents = {.digest = digest, .processes = must(json_array())};
    json_auto_t *root = must(json_pack(
        "{ss sO sO sI sI sI sI}", "version", VERSION, "words", digest->words, "lost", digest->lost,
        "process_count", (json_int_t)digest->process_count, "skip_count", (json_int_t)digest->skip_count,
        "pause_count", (json_int_t)digest->pause_count, "stopped_ns", (json_int_t)digest->stopped_ns));
    json_dump_callback(root, count_escaped, &contents.bytes, DUMP_FLAGS);
    json_object_set_new(root, "fleet", fit(&contents, nameless(digest->fleet), FULL_AFTER_SKIPS));
    json_object_set_new(root, "skips", list_skips(&contents));
    json_object_set_new(root, "worst_pauses", list_worst_pauses(&contents));
    json_object_set_new(root, "processes", contents.processes);
    add_processes(&contents);
    add_findings(&contents);
    add_timelines(&contents);
    add_locks(&contents);
    add_details(&contents);
    add_tables(&contents);
    json_dump_callback(root, write_escaped, out, DUMP_FLAGS);
}

#define DATA_ELEMENT "<script type=\"application/json\" id=\"data\">"

extern const char html_page[];
__asm__(".pushsection .rodata\n"
        ".global html_page\n"
        "html_page: .incbin \"" PAGE_FILE "\"\n"
        ".byte 0\n"
        ".popsection");

struct html {
    struct format format;
    struct digest digest;
};

static void write_record(struct format *format, FILE *out, const struct record *record)
{
    (void)out;
    digest_add(&((struct html *)format)->digest, record);
}

static void finish(struct format *format, FILE *out)
{
    struct digest *digest = &((struct html *)format)->digest;
    const char *rest = strstr(html_page, DATA_ELEMENT) + strlen(DATA_ELEMENT);
    digest_close(digest);
    fwrite(html_page, 1, rest - html_page, out);
    contents_write(out, digest);
    fputs(rest, out);
    digest_free(digest);
    free(format);
}

struct format *html_format_new(void)
{
    struct html *html = allocate_zeroed(sizeof(*html));
    html->format = (struct format){write_record, finish};
    digest_init(&html->digest);
    return &html->format;
}
