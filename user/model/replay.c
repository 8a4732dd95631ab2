// Makes one history of each process from recordings.
#include "model/replay.h"

#include <inttypes.h>
#include <uthash.h>

#include "model/copies.h"
#include "model/lock_share.h"
#include "model/open_stalls.h"
#include "model/summarizer.h"

#define MAX_HELD_LOCKS 1024

// The time that one host's records cover, from a `start` to the next.
struct piece {
    int64_t from_us;
    int64_t to_us;
};

struct host {
    const char *name;
    struct piece *piece;
    struct history *histories;
    UT_hash_handle hh;
};

struct history {
    int64_t pid;
    struct record attach; // which is made up if there was none
    bool has_attach;
    bool is_shown;
    bool is_in_pieces;
    const struct piece *piece; // the latest that has it
    struct piece traced;       // in the pieces before that
    struct piece shown_pauses;
    int64_t pauses;
    int64_t in_window_ns; // of the pauses
    bool has_pause_across_edge;
    struct open_stalls stalls;
    bool has_summary;
    bool summary_lacks_stall; // as those of older versions do
    // Locks with no `span_ns`, until it is known when their period ended.
    LIST_OF(struct lock) held_locks;
    int64_t held_locks_us;
    struct arena held_locks_arena;
    // From its `summary` and `detach`, if those are held back.
    optional recorded_pauses, process_cpu_ns, gc_cpu_ns, traced_ns;
    struct detach ending;
    UT_hash_handle hh;
};

struct replay {
    struct window window;
    struct record_sink next;
    struct summarizer *summarizer;
    struct host *hosts;
    struct arena arena;
};

// NOLINTBEGIN(clang-analyzer-unix.Malloc): misreads uthash

struct replay *replay_new(struct window window, struct record_sink next)
{
    struct replay *replay = allocate_zeroed(sizeof(*replay));
    *replay = (struct replay){.window = window, .next = next, .summarizer = summarizer_new(next, false)};
    return replay;
}

static bool is_windowed(const struct replay *replay)
{
    return replay->window.since_us || replay->window.until_us < INT64_MAX;
}

static int64_t end_us(const struct record *record)
{
    optional length_ns = record->type == RECORD_FINDING ? record->finding.elapsed_ns
                         : record->type == RECORD_STALL ? record->stall.elapsed_ns
                         : record->type == RECORD_LOCK  ? record->lock.span_ns
                                                        : record_length_ns(record);
    return record->time_us + length_ns.value / NS_PER_US;
}

// A pause that began before the window is still why the process was stopped in it.
static bool touches_window(const struct replay *replay, const struct record *record)
{
    return record->time_us < replay->window.until_us &&
           (record->time_us >= replay->window.since_us || end_us(record) > replay->window.since_us);
}

static void widen(struct piece *span, int64_t from_us, int64_t to_us)
{
    *span = (struct piece){MIN(span->from_us, from_us), MAX(span->to_us, to_us)};
}

static void show(struct replay *replay, struct history *history)
{
    if (!history->is_shown && history->has_attach)
        summarizer_add(replay->summarizer, &history->attach);
    history->is_shown = true;
}

static struct record record_about(const struct history *history, enum record_type type, int64_t time_us)
{
    struct record record = record_of_type(type);
    record.host = history->attach.host;
    record.pid = history->attach.pid;
    record.name = history->attach.name;
    record.workload = history->attach.workload;
    record.time_us = time_us;
    return record;
}

static void show_lock(struct replay *replay, struct history *history, const struct record *record,
                      int64_t period_end_us)
{
    AUTO_RECORD struct record share;
    if (!lock_share(record, period_end_us, replay->window, &share))
        return;
    show(replay, history);
    summarizer_add(replay->summarizer, &share);
}

static void release_locks(struct replay *replay, struct history *history, int64_t period_end_us)
{
    struct record record = record_about(history, RECORD_LOCK, history->held_locks_us);
    list_for_each (lock, &history->held_locks) {
        record.lock = *lock;
        show_lock(replay, history, &record, period_end_us);
    }
    history->held_locks = (typeof(history->held_locks)){0};
    arena_free(&history->held_locks_arena);
}

static void hold_lock(struct replay *replay, struct history *history, const struct record *record)
{
    // The records of one period differ in time by a rounding at most.
    int64_t later_us = record->time_us - history->held_locks_us;
    if (llabs(later_us) > SAME_TIME_US || history->held_locks.count == MAX_HELD_LOCKS)
        release_locks(replay, history, later_us > SAME_TIME_US ? record->time_us : INT64_MAX);
    history->held_locks_us = record->time_us;
    *list_append(&history->held_locks_arena, &history->held_locks) =
        lock_copy(&record->lock, &history->held_locks_arena);
}

static void note_shown_pause(const struct replay *replay, struct history *history, const struct record *pause)
{
    widen(&history->shown_pauses, pause->time_us, end_us(pause));
    int64_t outside_us =
        MAX(replay->window.since_us - pause->time_us, 0) + MAX(end_us(pause) - replay->window.until_us, 0);
    history->has_pause_across_edge |= outside_us > 0;
    history->in_window_ns =
        add_saturating(history->in_window_ns, pause->pause.total_ns.value - outside_us * NS_PER_US);
}

static void show_if_in_window(struct replay *replay, struct history *history, const struct record *record)
{
    if (record->type == RECORD_LOCK && is_windowed(replay)) {
        if (record->lock.span_ns.known)
            show_lock(replay, history, record, 0);
        else
            hold_lock(replay, history, record);
    } else if (touches_window(replay, record)) {
        show(replay, history);
        summarizer_add(replay->summarizer, record);
        if (record->type == RECORD_PAUSE && !record->pause.thread && is_windowed(replay))
            note_shown_pause(replay, history, record);
    }
}

// A tracer that was killed wrote only stalls about what was going on.
static void show_open_stalls(struct replay *replay, struct history *history, int64_t ended_us)
{
    for (size_t i = 0; i < history->stalls.count; i++) {
        AUTO_RECORD struct record record;
        if (!open_stall_conclude(&history->stalls.latest[i], ended_us, &record))
            continue;
        // Of the others, there is no telling whether a file that was read earlier had the end.
        if (history->has_summary ? record.type == RECORD_PAUSE && history->summary_lacks_stall
                                 : record.type == RECORD_PAUSE || !history->is_in_pieces)
            show_if_in_window(replay, history, &record);
    }
}

// `span` is the part of it that was read, and is in the window.
static void summarize(struct replay *replay, struct history *history, struct piece span, int64_t ended_us)
{
    const struct record *attach = &history->attach;
    bool is_whole = history->traced_ns.known && span.from_us == attach->time_us && span.to_us == ended_us;
    show(replay, history);
    int64_t unrecorded = history->recorded_pauses.value - history->pauses;
    if (unrecorded > 0 && history->traced.from_us == attach->time_us) {
        struct record lost = record_about(history, RECORD_LOST, span.from_us);
        lost.lost = (struct lost){known(unrecorded), LOST_UNRECORDED};
        summarizer_add(replay->summarizer, &lost);
    }
    if (is_whole && history->gc_cpu_ns.known)
        summarizer_note_cpu(replay->summarizer, attach->host, history->pid, history->process_cpu_ns.value,
                            history->gc_cpu_ns.value);
    int64_t traced_ns = is_whole ? history->traced_ns.value
                                 : MIN(span.to_us - span.from_us, INT64_MAX / NS_PER_US) * NS_PER_US;
    summarizer_close(replay->summarizer, attach, span.from_us, traced_ns,
                     (optional){history->in_window_ns, history->has_pause_across_edge});
    if (history->ending.reason && ended_us < replay->window.until_us) {
        struct record detach = record_about(history, RECORD_DETACH, ended_us);
        detach.detach = history->ending;
        detach.detach.traced_ns = known(traced_ns);
        record_send(&replay->next, &detach);
    }
}

static void forget(struct host *host, struct history *history)
{
    HASH_DEL(host->histories, history);
    record_free(&history->attach);
    open_stalls_clear(&history->stalls);
    arena_free(&history->held_locks_arena);
    free(history);
}

static void close_history(struct replay *replay, struct host *host, struct history *history)
{
    int64_t ended_us =
        history->ending.reason ? history->traced.to_us : MAX(history->traced.to_us, history->piece->to_us);
    release_locks(replay, history, history->has_summary ? ended_us : INT64_MAX);
    show_open_stalls(replay, history, ended_us);
    struct piece span = {MAX(history->traced.from_us, replay->window.since_us),
                         MIN(ended_us, replay->window.until_us)};
    widen(&span, history->shown_pauses.from_us, history->shown_pauses.to_us);
    if (history->is_shown || span.from_us < span.to_us) {
        span.to_us = MAX(span.from_us, span.to_us);
        summarize(replay, history, span, ended_us);
    }
    forget(host, history);
}

static struct history *open_history(struct host *host, const struct record *first)
{
    struct record attach = record_of_type(RECORD_ATTACH);
    attach.host = first->host;
    attach.pid = first->pid;
    attach.name = first->name;
    attach.workload = first->workload;
    attach.time_us = first->time_us;
    struct history *history = allocate_zeroed(sizeof(*history));
    history->pid = first->pid.value;
    history->has_attach = first->type == RECORD_ATTACH;
    history->attach = opening_copy(history->has_attach ? first : &attach);
    history->traced = history->shown_pauses = (struct piece){INT64_MAX, 0};
    history->piece = host->piece;
    if (!history->has_attach)
        history->traced.from_us = first->time_us;
    HASH_ADD(hh, host->histories, pid, sizeof(history->pid), history);
    return history;
}

static void note_attach(struct history *history, const struct piece *piece, const struct record *attach)
{
    history->is_in_pieces |= attach->attach.repeated.value;
    widen(&history->traced, attach->attach.repeated.value ? piece->from_us : attach->time_us,
          history->ending.reason ? 0 : history->piece->to_us);
    history->piece = piece;
}

static void hold_ending(struct history *history, const struct record *record)
{
    if (record->type == RECORD_SUMMARY) {
        history->recorded_pauses = record->summary.pauses;
        history->process_cpu_ns = record->summary.process_cpu_ns;
        history->gc_cpu_ns = record->summary.gc_cpu_ns;
        history->traced_ns = record->summary.traced_ns;
    } else {
        history->ending = record->detach;
        history->ending.reason = arena_text(
            &history->attach.arena, record->detach.reason ? record->detach.reason : DETACH_TRACING_ENDED);
        history->traced.to_us = record->time_us;
    }
}

static void note_summary(struct history *history, const struct summary *summary)
{
    const struct record *pause = open_stalls_pause(&history->stalls);
    history->has_summary = true;
    // Before JDK 13, a pause that began before the attach can end with no record.
    history->summary_lacks_stall = pause && !pause->stall.elapsed_is_lower_bound.value &&
                                   !pause_may_be_exit(pause->stall.op, pause->stall.elapsed_ns.value) &&
                                   summary->max_ns.value < pause->stall.elapsed_ns.value / 2;
}

static void add_to_history(struct replay *replay, struct host *host, const struct record *record)
{
    struct history *history;
    HASH_FIND(hh, host->histories, &record->pid.value, sizeof(history->pid), history);
    if (history && record->type == RECORD_ATTACH && record->time_us != history->attach.time_us) {
        close_history(replay, host, history);
        history = NULL;
    }
    history = history ? history : open_history(host, record);
    if (record->type == RECORD_ATTACH)
        note_attach(history, host->piece, record);
    if (!is_windowed(replay))
        show(replay, history);
    bool is_ending = record->type == RECORD_SUMMARY || record->type == RECORD_DETACH;
    history->pauses += record->type == RECORD_PAUSE && !record->pause.thread;
    open_stalls_note(&history->stalls, record);
    if (record->type == RECORD_SUMMARY)
        note_summary(history, &record->summary);
    if (record->type == RECORD_INTERVAL)
        release_locks(replay, history, record->time_us + record->summary.traced_ns.value / NS_PER_US);
    if (is_ending && (is_windowed(replay) || history->is_in_pieces || history->summary_lacks_stall)) {
        hold_ending(history, record);
        if (record->type == RECORD_DETACH && !history->is_in_pieces) // else more may come from an older file
            close_history(replay, host, history);
    } else if (record->type != RECORD_ATTACH) {
        show_if_in_window(replay, history, record);
        if (record->type == RECORD_DETACH)
            forget(host, history);
    }
}

void replay_add(struct replay *replay, const struct record *record)
{
    if (record->type == RECORD_SERVICE || record->type == RECORD_FLEET ||
        record->type == RECORD_CHANGE) // an earlier report's
        return;
    struct host *host;
    HASH_FIND_STR(replay->hosts, record->host, host);
    bool is_new = !host;
    if (is_new) {
        host = arena_allocate(&replay->arena, sizeof(*host));
        host->name = arena_text(&replay->arena, record->host);
        HASH_ADD_STR(replay->hosts, name, host);
    }
    if (is_new || record->type == RECORD_START) {
        host->piece = arena_allocate(&replay->arena, sizeof(*host->piece));
        host->piece->from_us = record->time_us;
    }
    host->piece->to_us = MAX(host->piece->to_us, end_us(record));
    if (record->pid.known && record->type != RECORD_SKIP && record->type != RECORD_START)
        add_to_history(replay, host, record);
    else if (record->type == RECORD_START ? is_new || !record->start.repeated.value
                                          : touches_window(replay, record))
        summarizer_add(replay->summarizer, record);
}

void replay_finish(struct replay *replay)
{
    for (struct host *host = replay->hosts; host; host = host->hh.next)
        while (host->histories)
            close_history(replay, host, host->histories);
    HASH_CLEAR(hh, replay->hosts);
    summarizer_finish(replay->summarizer);
    arena_free(&replay->arena);
    free(replay);
}

// NOLINTEND(clang-analyzer-unix.Malloc)
