// Decides what the page remembers of each record.
#include "format/html/digest.h"

#include "model/finding_log.h"
#include "model/labels.h"
#include "model/verdict.h"

#define MAX_WORDS 1000
#define MAX_WORD_BYTES 100
#define MAX_SORTS_OF_LOSS 16
#define MAX_SKIPS 200
#define MAX_WORST_PAUSES 50

static int16_t word_number(struct digest *digest, const char *text)
{
    if (!text)
        return NO_WORD;
    AUTO_ARENA struct arena arena = {0};
    if (strnlen(text, MAX_WORD_BYTES + 1) > MAX_WORD_BYTES)
        text = excerpt_text(&arena, text, MAX_WORD_BYTES);
    const json_t *number = json_object_get(digest->word_numbers, text);
    if (number)
        return (int16_t)json_integer_value(number);
    int16_t count = (int16_t)json_array_size(digest->words);
    if (count == MAX_WORDS)
        return NO_WORD;
    json_object_set_new_nocheck(digest->word_numbers, text, json_integer(count));
    json_array_append_new(digest->words, json_of_text(text));
    return count;
}

void digest_init(struct digest *digest)
{
    *digest = (struct digest){.allowance = allowance_initial(),
                              .words = must(json_array()),
                              .word_numbers = must(json_object()),
                              .lost = must(json_object())};
    // First, so that no flood of other words can take the timeline's colours away.
    for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
        word_number(digest, verdict_name(verdict));
}

static void free_excerpts(const excerpt_list *excerpts)
{
    list_for_each (excerpt, excerpts)
        excerpt_free(*excerpt);
}

static void free_profile(struct digest *digest, struct profile *profile)
{
    for (size_t i = 0; i < LANE_COUNT; i++)
        lane_clear(&profile->lanes[i], &digest->allowance);
    excerpt_free(profile->attach);
    excerpt_free(profile->figures);
    excerpt_free(profile->tables);
    free_excerpts(&profile->locks);
    free_excerpts(&profile->findings);
    json_decref(profile->lost);
    arena_free(&profile->arena);
    free(profile);
}

static const struct finding *worst_finding(const struct profile *profile)
{
    return profile->findings.count ? &profile->findings.items[0]->record.finding : NULL;
}

static int worst_first(const void *left, const void *right)
{
    const struct profile *a = *(struct profile *const *)left, *b = *(struct profile *const *)right;
    int order = finding_compare(worst_finding(a), worst_finding(b));
    if (order)
        return order;
    return a->lost_ns != b->lost_ns ? (a->lost_ns < b->lost_ns) - (a->lost_ns > b->lost_ns) : a->id - b->id;
}

// Of those that have ended, forgets the ones that can no longer rank high enough for the page.
static void forget_least_bad(struct digest *digest)
{
    list_sort(&digest->profiles, worst_first);
    size_t kept = 0;
    list_for_each (profile, &digest->profiles) {
        if (kept < DIGEST_MAX_PROCESSES || !(*profile)->ended)
            digest->profiles.items[kept++] = *profile;
        else
            free_profile(digest, *profile);
    }
    digest->profiles.count = kept;
    digest->last_ended = NULL;
}

static struct profile *profile_of(struct digest *digest, const struct record *record)
{
    struct profile *profile = process_table_find(&digest->live, record->host, record->pid.value);
    if (!profile) {
        if (digest->process_count % DIGEST_MAX_PROCESSES == 0)
            forget_least_bad(digest);
        profile = allocate_zeroed(sizeof(*profile));
        process_table_add(&digest->live, record->host, record->pid.value, profile);
        *profile = (struct profile){.id = (int)digest->process_count++, .begin_us = INT64_MAX};
        // Not list_append(), which would leave a copy behind each time that the list regrew.
        digest->profiles.items =
            must(reallocarray(digest->profiles.items, digest->profiles.count + 1, sizeof(profile)));
        digest->profiles.items[digest->profiles.count++] = profile;
    }
    return profile;
}

// A process is shown for the time that its summary covers. Its attach may be long before a report's window,
// and so may the start of an event, so an event widens that time only until the two touch.
static void cover(struct profile *profile, int64_t begin_by_us, int64_t end_from_us)
{
    profile->begin_us = MIN(profile->begin_us, begin_by_us);
    profile->end_us = MAX(profile->end_us, end_from_us);
}

static struct mark mark_of(struct digest *digest, const struct record *record, optional ns,
                           const struct why *why, const char *title, const char *kind)
{
    return (struct mark){.time_us = record->time_us,
                         .ns = ns.value,
                         .verdict = word_number(digest, why ? why->verdict : NULL),
                         .title = word_number(digest, title),
                         .kind = word_number(digest, kind)};
}

static struct profile *add_event(struct digest *digest, const struct record *record, enum lane_name name,
                                 struct mark mark)
{
    struct profile *profile = profile_of(digest, record);
    cover(profile, mark.time_us + (name == LANE_LOST ? 0 : mark.ns / NS_PER_US), mark.time_us);
    lane_add(&profile->lanes[name], &digest->allowance, mark, name == LANE_LOST ? NULL : record);
    while (allowance_shrink(&digest->allowance))
        list_for_each (each, &digest->profiles)
            for (size_t i = 0; i < LANE_COUNT; i++)
                lane_trim(&(*each)->lanes[i], &digest->allowance);
    return profile;
}

static void add_pause(struct digest *digest, const struct record *record)
{
    const struct pause *pause = &record->pause;
    struct mark mark = mark_of(digest, record, pause->total_ns, pause->why, pause_title(pause), pause->kind);
    mark.process = add_event(digest, record, LANE_PAUSE, mark)->id;
    if (!longest_admits(&digest->worst_pauses, mark.ns, MAX_WORST_PAUSES))
        return;
    mark.excerpt = excerpt_new(record);
    longest_add(&digest->worst_pauses, mark);
    if (digest->worst_pauses.count > MAX_WORST_PAUSES)
        excerpt_free(longest_take_shortest(&digest->worst_pauses).excerpt);
}

static void add_stall(struct digest *digest, const struct record *record)
{
    const struct stall *stall = &record->stall;
    struct mark mark = mark_of(digest, record, stall->elapsed_ns, stall->why,
                               stall->lock ? stall->lock : stall->op, stall->what);
    struct profile *profile = add_event(digest, record, LANE_STALL, mark);
    if (text_equals(stall->what, "pause"))
        profile->lost_ns = MAX(profile->lost_ns, mark.ns);
}

static void count_loss(json_t *counts, const struct lost *lost)
{
    AUTO_ARENA struct arena arena = {0};
    const char *what = excerpt_text(&arena, lost->what ? lost->what : "events", MAX_WORD_BYTES);
    if (!json_object_get(counts, what) && json_object_size(counts) >= MAX_SORTS_OF_LOSS)
        what = "events";
    int64_t before = json_integer_value(json_object_get(counts, what));
    json_object_set_new(counts, what, json_integer(add_saturating(before, lost->count.value)));
}

static void add_loss(struct digest *digest, const struct record *record)
{
    const struct lost *lost = &record->lost;
    count_loss(digest->lost, lost);
    if (!record->pid.known)
        return;
    struct profile *profile = profile_of(digest, record);
    if (!profile->lost)
        profile->lost = must(json_object());
    count_loss(profile->lost, lost);
    if (!text_equals(lost->what, LOST_STACKS))
        add_event(digest, record, LANE_LOST, mark_of(digest, record, lost->count, NULL, lost->what, NULL));
}

// In parts, so that a crowded page can keep the figures and leave out the rest.
static void add_summary(struct digest *digest, const struct record *record)
{
    const struct summary *summary = &record->summary;
    struct profile *profile = profile_of(digest, record);
    cover(profile, record->time_us, record->time_us + summary->traced_ns.value / NS_PER_US);
    struct record part = *record;
    part.summary.by_cause = part.summary.by_phase = (tally_list){0};
    part.summary.locks = (lock_list){0};
    part.summary.findings = (finding_list){0};
    profile->figures = excerpt_new(&part);
    part.summary = (struct summary){.by_cause = summary->by_cause, .by_phase = summary->by_phase};
    profile->tables = excerpt_new(&part);
    part.type = RECORD_LOCK;
    list_for_each (lock, &summary->locks) {
        part.lock = *lock;
        *list_append(&profile->arena, &profile->locks) = excerpt_new(&part);
    }
    part.type = RECORD_FINDING;
    list_for_each (finding, &summary->findings) {
        part.time_us = finding_began_us(finding, record);
        part.finding = *finding;
        if (profile->findings.count < FINDING_LOG_MAX)
            *list_append(&profile->arena, &profile->findings) = excerpt_new(&part);
    }
    // The first is a pause that never ended, if an older version left that out of the summary.
    int64_t stopped_ns = MAX(profile->lost_ns, summary->total_ns.value);
    int64_t stalled_ns = summary->alloc_stalls ? summary->alloc_stalls->total_ns.value : 0;
    profile->lost_ns = add_saturating(add_saturating(stopped_ns, stalled_ns), summary->lock_wait_ns.value);
    profile->ended = true;
    digest->pause_count = add_saturating(digest->pause_count, summary->pauses.value);
    digest->stopped_ns = add_saturating(digest->stopped_ns, summary->total_ns.value);
    digest->last_ended = profile;
    process_table_take(&digest->live, record->host, record->pid.value);
}

static void add_detach(struct digest *digest, const struct record *record)
{
    struct profile *profile = digest->last_ended;
    if (profile && profile->figures->record.pid.value == record->pid.value &&
        text_equals(profile->figures->record.host, record->host))
        profile->detach_reason = excerpt_text(&profile->arena, record->detach.reason, MAX_WORD_BYTES);
    digest->last_ended = NULL;
}

static void add_fleet(struct digest *digest, const struct record *record)
{
    struct record figures = *record;
    figures.type = RECORD_SUMMARY;
    figures.summary = record->rollup.summary;
    figures.summary.findings = (finding_list){0}; // each process has its own
    excerpt_free(digest->fleet);
    digest->fleet = excerpt_new(&figures);
}

static void add_attach(struct digest *digest, const struct record *record)
{
    struct profile *profile = profile_of(digest, record);
    if (!profile->attach)
        profile->attach = excerpt_new(record);
}

void digest_add(struct digest *digest, const struct record *record)
{
    const struct cycle *cycle = &record->cycle;
    const struct alloc_stall *stall = &record->alloc_stall;
    switch (record->type) {
    case RECORD_ATTACH:
        add_attach(digest, record);
        break;
    case RECORD_SKIP:
        if (digest->skip_count++ < MAX_SKIPS)
            *list_append(&digest->arena, &digest->skips) = excerpt_new(record);
        break;
    case RECORD_PAUSE:
        if (!record->pause.thread)
            add_pause(digest, record);
        break;
    case RECORD_CYCLE:
        add_event(digest, record, LANE_CYCLE,
                  mark_of(digest, record, cycle->total_ns, NULL, cycle->op, cycle->outcome));
        break;
    case RECORD_ALLOC_STALL: // Threads' names would use up the words.
        add_event(digest, record, LANE_ALLOC_STALL,
                  mark_of(digest, record, stall->total_ns, stall->why, NULL, NULL));
        break;
    case RECORD_STALL:
        add_stall(digest, record);
        break;
    case RECORD_LOST:
        add_loss(digest, record);
        break;
    case RECORD_SUMMARY:
        add_summary(digest, record);
        break;
    case RECORD_DETACH:
        add_detach(digest, record);
        break;
    case RECORD_FLEET:
        add_fleet(digest, record);
        break;
    default:
        break;
    }
}

void digest_close(struct digest *digest)
{
    while (process_table_take_oldest(&digest->live))
        continue;
    forget_least_bad(digest);
    longest_sort(&digest->worst_pauses);
    list_for_each (profile, &digest->profiles)
        for (size_t i = 0; i < LANE_COUNT; i++)
            longest_sort(&(*profile)->lanes[i].details);
}

void digest_free(struct digest *digest)
{
    list_for_each (profile, &digest->profiles)
        free_profile(digest, *profile);
    free(digest->profiles.items);
    longest_clear(&digest->worst_pauses);
    excerpt_free(digest->fleet);
    free_excerpts(&digest->skips);
    json_decref(digest->words);
    json_decref(digest->word_numbers);
    json_decref(digest->lost);
    arena_free(&digest->arena);
}
