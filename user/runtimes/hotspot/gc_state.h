// What the gc*.c files share: the collections that are under way.
#pragma once

#include "runtimes/hotspot/g1_times.h"
#include "runtimes/hotspot/heap_use.h"
#include "runtimes/hotspot/timer_phases.h"

// Generational ZGC has two at once.
#define MAX_OPEN_CYCLES 2

enum gc_flag {
    FLAG_EVACUATION_FAILURE = 1 << 0,
    FLAG_CONCURRENT_MODE_FAILURE = 1 << 1,
    FLAG_PROMOTION_FAILURE = 1 << 2,
    FLAG_DEGENERATED = 1 << 3,
};

// A kind of GCTracer, which is what says what kind of collection is being reported.
struct tracer_class {
    enum hotspot_symbol vtable;
    const char *kind;
    const char *cycle_name; // for KIND_CYCLE
    const char *generation;
};

// From the collector's report of its start to that of its end.
struct gc_run {
    uint64_t tracer;
    const struct tracer_class *class;
    const char *kind;
    bool saw_start;
    bool ended;
    optional gc_id;
    const char *cause;
    struct heap_use before;
    struct heap_use after;
    timed_phase_list phases;
};

// What has come from the thread that runs the present pause.
struct open_pause {
    struct arena arena;
    uint8_t serial;
    uint32_t details;
    LIST_OF(struct gc_run) runs;
    unsigned flags;
    optional heap_before_bytes; // for Shenandoah
    optional heap_after_bytes;
    timed_phase_list cycle_phases; // its part of the cycle's timer
    struct g1_table g1;
};

struct open_cycle {
    struct gc_run run; // not in use if it has no tracer
    struct arena arena;
    uint64_t timer;
    int64_t began_ns;
    int64_t start_ticks;
    int64_t end_ticks;
    int64_t cpu_ns; // starts below zero, by the counter's value then
    struct tally pauses;
    struct thread *requester;
    bool failed;
    bool succeeded;
    bool began_in_pause;
    bool is_one_pause; // Shenandoah reports its full and degenerated collections as it does cycles
};

// What was under way when the probes went in, for as long as it still is.
struct early_work {
    int64_t attached_ns;
    bool has_pause;
    struct {
        uint64_t thread; // that controls it, or 0
        uint32_t gc_id;
        const char *name;
    } cycles[MAX_OPEN_CYCLES];
};

struct gc {
    struct early_work early;
    uint64_t latest_timer; // to be started
    bool has_reports;
    text_list causes;
    struct g1_steps *g1_steps;
    uint32_t mixed_type;      // G1's number for a mixed collection
    optional clock_offset_ns; // from the JVM's clock to ours
    struct heap_history heap;
    const char *last_young_cause;
    struct gc_run aborted_run; // its id and cause, for a step that was already on its way
    struct open_pause pause;
    struct open_cycle cycles[MAX_OPEN_CYCLES];
    // The copy that precedes a report of the end.
    struct arena latest_phases_arena;
    timed_phase_list latest_phases;
};

// gc_run.c: takes the start, a heap summary or the end into a run.
void gc_run_note(struct jvm *jvm, struct gc_run *run, const struct gc_event *event, struct arena *arena);

// gc_pause.c
void gc_pause_on_report(struct jvm *jvm, const struct tracer_class *class, const struct gc_event *event);
void gc_pause_on_end(struct jvm *jvm, const struct pause_event *event);
bool gc_pause_is_cycle_step(const char *operation);
void gc_pause_reset(struct open_pause *pause, uint8_t serial);

// gc_cycle.c
void gc_cycle_on_report(struct jvm *jvm, const struct tracer_class *class, const struct gc_event *event);
void gc_cycle_on_note(struct jvm *jvm, const struct gc_event *event);

// The open cycle that a pause is a step of, or NULL.
struct open_cycle *gc_cycle_of_pause(struct gc *gc, uint32_t requester_gc_id);

// Accounts for a pause in every open cycle. `owner` may be NULL.
void gc_cycle_count_pause(struct gc *gc, struct open_cycle *owner, const struct pause_event *event,
                          bool is_other_collection);

// Sends the cycle, if it has ended, and frees it.
void gc_cycle_close(struct jvm *jvm, struct open_cycle *cycle);
