// What `top` shows of each process.
#include "top/board.h"

#include <inttypes.h>
#include <unistd.h>
#include <utlist.h>

#include "model/copies.h"
#include "model/open_stalls.h"
#include "model/process_table.h"
#include "model/totals.h"
#include "model/unwatched.h"

// Each record goes into two totals, which are begun this far apart. The older is shown.
#define HALF_WINDOW_US INT64_C(30000000)

struct entry {
    struct record attach;
    const char *why_skipped;
    struct period {
        int64_t from_us;
        struct totals totals;
    } older, newer;
    struct finding_log findings;
    struct open_stalls stalls;
    missing_list unwatched; // for good
    optional heap_after_gc_bytes;
    int64_t exited_us;
    struct entry *prev, *next;
};

struct board {
    struct process_table table;
    struct entry *entries;
    int64_t lost;
};

struct board *board_new(void)
{
    return allocate_zeroed(sizeof(struct board));
}

static void forget(struct board *board, struct entry *entry)
{
    process_table_take(&board->table, entry->attach.host, entry->attach.pid.value);
    DL_DELETE(board->entries, entry);
    totals_clear(&entry->older.totals);
    totals_clear(&entry->newer.totals);
    finding_log_clear(&entry->findings);
    open_stalls_clear(&entry->stalls);
    record_free(&entry->attach);
    free(entry);
}

void board_free(struct board *board)
{
    while (board->entries)
        forget(board, board->entries); // NOLINT(clang-analyzer-unix.Malloc): misreads utlist
    free(board);
}

static void open_entry(struct board *board, const struct record *first)
{
    struct record attach = *first;
    attach.type = RECORD_ATTACH; // a `skip` begins with the same fields
    struct entry *entry = allocate_zeroed(sizeof(*entry));
    entry->attach = opening_copy(&attach);
    if (first->type == RECORD_SKIP)
        entry->why_skipped = arena_text(&entry->attach.arena, first->skip.reason);
    entry->unwatched = unwatched_from_attach(&first->attach, &entry->attach.arena);
    entry->older.from_us = entry->newer.from_us = first->time_us;
    process_table_add(&board->table, entry->attach.host, first->pid.value, entry);
    DL_APPEND(board->entries, entry);
}

static void add_to_entry(struct entry *entry, const struct record *record)
{
    if (record->type == RECORD_FINDING) {
        finding_log_add(&entry->findings, record->time_us, &record->finding);
        return;
    }
    if (record->type == RECORD_DETACH && !text_equals(record->detach.reason, DETACH_TRACING_ENDED))
        entry->exited_us = record->time_us;
    if (record->type == RECORD_LOST && text_equals(record->lost.what, LOST_VIRTUAL_THREADS))
        unwatched_note_loss(&entry->unwatched, &record->lost, &entry->attach.arena);
    if (record_heap_after_gc(record).known)
        entry->heap_after_gc_bytes = record_heap_after_gc(record);
    open_stalls_note(&entry->stalls, record);
    totals_add(&entry->older.totals, record);
    totals_add(&entry->newer.totals, record);
}

void board_add(struct board *board, const struct record *record)
{
    if (!record->pid.known) {
        board->lost += record->type == RECORD_LOST ? record->lost.count.value : 0;
        return;
    }
    struct entry *entry = process_table_find(&board->table, record->host, record->pid.value);
    bool is_first = record->type == RECORD_ATTACH || record->type == RECORD_SKIP;
    if (entry && is_first)
        forget(board, entry);
    if (is_first)
        open_entry(board, record);
    else if (entry)
        add_to_entry(entry, record);
}

int64_t board_lost(const struct board *board)
{
    return board->lost;
}

// What has not ended has no record yet, and is the worst of all.
static void add_stalls(const struct entry *entry, int64_t now_us, struct board_row *row)
{
    struct summary *summary = &row->record.summary;
    for (size_t i = 0; i < entry->stalls.count; i++) {
        AUTO_RECORD struct record going;
        const struct record *stall = &entry->stalls.latest[i];
        if (!open_stall_conclude(stall, now_us, &going))
            continue;
        int64_t ns = MIN((now_us - stall->time_us) * NS_PER_US, summary->traced_ns.value);
        if (going.type != RECORD_PAUSE) {
            optional_add(&row->waiting_ns, known(ns * MAX(stall->stall.waiters.value, 1)));
            continue;
        }
        optional_add(&summary->total_ns, known(ns));
        summary->max_ns = summary->p99_ns = optional_larger(summary->max_ns, going.pause.total_ns);
    }
}

static finding_list open_ones_first(const struct entry *entry, struct arena *arena)
{
    finding_list recent = finding_log_list(&entry->findings, entry->older.from_us, arena), sorted = {0};
    for (int ended = 0; ended <= 1; ended++)
        list_for_each (finding, &recent)
            if (finding_has_ended(finding) == ended)
                *list_append(arena, &sorted) = *finding;
    return sorted;
}

static struct board_row row_of(const struct entry *entry, int64_t now_us, struct arena *arena)
{
    struct board_row row = {.record = entry->attach,
                            .process = &entry->attach.attach,
                            .why_skipped = entry->why_skipped,
                            .has_exited = entry->exited_us};
    row.record.type = RECORD_SUMMARY;
    row.record.time_us = entry->older.from_us;
    row.record.arena = (struct arena){0};
    struct summary *summary = &row.record.summary;
    *summary = (struct summary){0};
    if (entry->why_skipped)
        return row;
    summary->unwatched = missing_copy(&entry->unwatched, arena);
    totals_summarize(&entry->older.totals, summary, arena);
    int64_t until_us = entry->exited_us ? entry->exited_us : now_us;
    summary->traced_ns = known(MAX(until_us - entry->older.from_us, 1) * NS_PER_US);
    summary->heap_after_gc_bytes = entry->heap_after_gc_bytes;
    summary->heap_limit_bytes = row.process->heap_limit_bytes;
    summary->findings = open_ones_first(entry, arena);
    row.waiting_ns = summary->lock_wait_ns;
    list_for_each (lock, &summary->locks)
        if (lock_kind_is_pool(lock->kind))
            optional_add(&row.waiting_ns, lock->total_ns);
    if (summary->alloc_stalls)
        optional_add(&row.waiting_ns, summary->alloc_stalls->total_ns);
    add_stalls(entry, until_us, &row);
    // A pause is counted when it ends, and may have begun before the period.
    summary->total_ns.value = MIN(summary->total_ns.value, summary->traced_ns.value);
    if (!row.process->runtime)
        summary->pauses = summary->total_ns = (optional){0};
    return row;
}

// Nothing says when a process that was skipped has ended.
static bool is_over(const struct entry *entry, int64_t now_us)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/%" PRId64, entry->attach.pid.value);
    if (entry->why_skipped)
        return access(path, F_OK) != 0;
    return entry->exited_us && now_us - entry->exited_us > HALF_WINDOW_US;
}

board_rows board_read(struct board *board, int64_t now_us, struct arena *arena)
{
    board_rows rows = {0};
    struct entry *entry, *next;
    DL_FOREACH_SAFE (board->entries, entry, next) {
        if (is_over(entry, now_us)) {
            forget(board, entry);
            continue;
        }
        if (!entry->exited_us && now_us - entry->newer.from_us >= HALF_WINDOW_US) {
            totals_clear(&entry->older.totals);
            entry->older = entry->newer;
            entry->newer = (struct period){.from_us = now_us};
        }
        *list_append(arena, &rows) = row_of(entry, now_us, arena);
    }
    return rows;
}
