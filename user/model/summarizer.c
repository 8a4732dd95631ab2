// Keeps each process's totals, and adds summaries and intervals to the stream of records.
#include "model/summarizer.h"

#include "model/copies.h"
#include "model/process_table.h"
#include "model/totals.h"
#include "model/unwatched.h"

struct account {
    char *host;
    char *name;
    const char *workload;
    int64_t pid;
    bool summarized;
    bool has_pauses; // a process with no known runtime has none to count
    int64_t attached_us;
    int64_t latest_us;
    struct totals whole;
    struct totals interval;
    bool interval_has_records;
    int64_t interval_began_us;
    int64_t traced_before_interval_ns;
    struct cpu_times {
        int64_t process_ns, gc_ns;
    } cpu, cpu_before_interval;
    bool has_cpu;
    optional unfinished_pauses; // which can be only in the last interval
    optional locks_are_estimated;
    optional in_window_ns;
    optional heap_limit_bytes;
    bool has_findings; // from the trace that recorded it
    missing_list unwatched;
    struct arena arena;
};

struct summarizer {
    struct record_sink next;
    bool keeps_intervals;
    struct process_table accounts;
};

struct summarizer *summarizer_new(struct record_sink next, bool keeps_intervals)
{
    struct summarizer *summarizer = allocate_zeroed(sizeof(*summarizer));
    *summarizer = (struct summarizer){.next = next, .keeps_intervals = keeps_intervals};
    return summarizer;
}

static struct account *account_for(struct summarizer *summarizer, const struct record *first)
{
    struct account *account = process_table_find(&summarizer->accounts, first->host, first->pid.value);
    if (account)
        return account;
    account = allocate_zeroed(sizeof(*account));
    account->host = must(strdup(first->host));
    account->name = first->name ? must(strdup(first->name)) : NULL;
    account->workload = arena_text(&account->arena, first->workload);
    account->pid = first->pid.value;
    account->has_pauses = first->type != RECORD_ATTACH || !text_equals(first->attach.runtime, "native");
    account->attached_us = account->interval_began_us = first->time_us;
    if (first->type == RECORD_ATTACH) {
        account->heap_limit_bytes = first->attach.heap_limit_bytes;
        account->has_findings = first->attach.has_findings;
        account->unwatched = unwatched_from_attach(&first->attach, &account->arena);
    }
    process_table_add(&summarizer->accounts, account->host, account->pid, account);
    return account;
}

static void send_totals(const struct summarizer *summarizer, const struct account *account,
                        enum record_type type, int64_t traced_ns)
{
    bool whole = type == RECORD_SUMMARY;
    AUTO_RECORD struct record record = {
        .type = type,
        .time_us = whole ? account->attached_us : account->interval_began_us,
        .host = account->host,
        .pid = known(account->pid),
        .name = account->name,
        .workload = account->workload,
        .summary.traced_ns = known(whole ? traced_ns : traced_ns - account->traced_before_interval_ns),
    };
    record.summary.heap_limit_bytes = account->heap_limit_bytes;
    record.summary.unwatched = missing_copy(&account->unwatched, &record.arena);
    totals_summarize(whole ? &account->whole : &account->interval, &record.summary, &record.arena);
    record.summary.unfinished_pauses = account->unfinished_pauses;
    record.summary.locks_are_estimated = account->locks_are_estimated;
    record.summary.in_window_ns = account->in_window_ns;
    if (account->has_cpu) {
        struct cpu_times before = whole ? (struct cpu_times){0} : account->cpu_before_interval;
        record.summary.process_cpu_ns = known(account->cpu.process_ns - before.process_ns);
        record.summary.gc_cpu_ns = known(account->cpu.gc_ns - before.gc_ns);
    }
    if (!account->has_pauses)
        record.summary.pauses = record.summary.total_ns = (optional){0};
    record_send(&summarizer->next, &record);
}

static void close_account(struct summarizer *summarizer, struct account *account, optional traced_ns)
{
    if (!traced_ns.known)
        traced_ns = known(MIN(account->latest_us - account->attached_us, INT64_MAX / NS_PER_US) * NS_PER_US);
    // The last, partial interval makes the intervals add up to the summary.
    if (account->interval_has_records)
        send_totals(summarizer, account, RECORD_INTERVAL, traced_ns.value);
    if (!account->summarized)
        send_totals(summarizer, account, RECORD_SUMMARY, traced_ns.value);
    process_table_take(&summarizer->accounts, account->host, account->pid);
    totals_clear(&account->whole);
    totals_clear(&account->interval);
    arena_free(&account->arena);
    free(account->host);
    free(account->name);
    free(account);
}

static void post(struct summarizer *summarizer, const struct record *record)
{
    struct account *account = account_for(summarizer, record);
    int64_t length_us = record_length_ns(record).value / NS_PER_US;
    account->latest_us = MAX(account->latest_us, record->time_us + length_us);
    account->summarized |= record->type == RECORD_SUMMARY;
    if (record->type == RECORD_PAUSE && record->pause.unfinished.value)
        optional_add(&account->unfinished_pauses, known(1));
    if (record_is_contention(record) && record->lock.is_estimate.value && !record->lock.virtual_threads.value)
        account->locks_are_estimated = known(true);
    if (record->type == RECORD_DETACH) {
        close_account(summarizer, account, record->detach.traced_ns);
    } else if (record->type != RECORD_ATTACH) {
        totals_add(&account->whole, record);
        if (summarizer->keeps_intervals)
            totals_add(&account->interval, record);
        account->interval_has_records = summarizer->keeps_intervals;
    }
}

// An older version did not say what it could not see, and may have left out what findings come from.
static void pass_recorded_summary(struct summarizer *summarizer, const struct record *record)
{
    const struct account *account = account_for(summarizer, record);
    AUTO_ARENA struct arena arena = {0};
    struct record copy = *record;
    struct summary *summary = &copy.summary,
                   worked_out = {.unwatched = missing_copy(&account->unwatched, &arena)};
    totals_summarize(&account->whole, &worked_out, &arena);
    if (!account->has_findings && summary->pauses.value > worked_out.pauses.value)
        unwatched_note_loss(&worked_out.unwatched, &(struct lost){.what = LOST_UNRECORDED}, &arena);
    if (!summary->heap_after_gc_bytes.known && summary->pauses.value == worked_out.pauses.value)
        summary->heap_after_gc_bytes = worked_out.heap_after_gc_bytes;
    summary->unwatched = missing_copy(&summary->unwatched, &arena);
    list_for_each (each, &worked_out.unwatched)
        unwatched_add(&summary->unwatched, each->feature, each->reason, &arena);
    record_send(&summarizer->next, &copy);
}

void summarizer_add(struct summarizer *summarizer, const struct record *record)
{
    if (record->pid.known && record->type != RECORD_SKIP && record->type != RECORD_START)
        post(summarizer, record);
    if (record->type == RECORD_SUMMARY)
        pass_recorded_summary(summarizer, record);
    else if (record->type != RECORD_FINDING || !record->finding.is_update)
        record_send(&summarizer->next, record);
}

void summarizer_close(struct summarizer *summarizer, const struct record *about, int64_t began_us,
                      int64_t traced_ns, optional in_window_ns)
{
    struct account *account = account_for(summarizer, about);
    account->attached_us = began_us;
    account->in_window_ns = in_window_ns;
    close_account(summarizer, account, known(traced_ns));
}

void summarizer_close_interval(struct summarizer *summarizer, const char *host, int64_t pid,
                               int64_t traced_ns, int64_t now_us)
{
    struct account *account = process_table_find(&summarizer->accounts, host, pid);
    if (!account)
        return;
    send_totals(summarizer, account, RECORD_INTERVAL, traced_ns);
    totals_clear(&account->interval);
    account->interval_has_records = false;
    account->interval_began_us = now_us;
    account->traced_before_interval_ns = traced_ns;
    account->cpu_before_interval = account->cpu;
}

void summarizer_note_cpu(struct summarizer *summarizer, const char *host, int64_t pid, int64_t process_ns,
                         int64_t gc_ns)
{
    struct account *account = process_table_find(&summarizer->accounts, host, pid);
    if (!account)
        return;
    account->has_cpu = true;
    account->cpu =
        (struct cpu_times){MAX(process_ns, account->cpu.process_ns), MAX(gc_ns, account->cpu.gc_ns)};
}

void summarizer_finish(struct summarizer *summarizer)
{
    for (struct account *account; (account = process_table_take_oldest(&summarizer->accounts));)
        close_account(summarizer, account, (optional){0});
    free(summarizer);
}
