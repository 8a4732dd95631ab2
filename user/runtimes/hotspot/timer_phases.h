// The phases that a collector has noted in its GCTimer.
#pragma once

#include "runtimes/hotspot/jvm.h"

// One entry of the timer's array. Times are on the JVM's clock.
struct timed_phase {
    const char *name;
    int level;
    bool is_concurrent;
    int64_t start_ticks;
    int64_t end_ticks;
};

typedef LIST_OF(struct timed_phase) timed_phase_list;

// Works out the array's layout, given the size of a clock reading.
void timer_phases_prepare(struct jvm *jvm);

// Adds the entries of a copy of the array to the list.
void timer_phases_decode(struct jvm *jvm, const struct copy_event *copy, timed_phase_list *list,
                         struct arena *arena);

// As a tree, with offsets from `origin_ticks`: the concurrent phases, or the others. An outer phase that only
// stands for the whole pause gives way to those inside it.
phase_list timer_phases_tree(const timed_phase_list *list, bool concurrent, int64_t origin_ticks,
                             struct arena *arena);

// The innermost phase that the timer at this address has begun and not ended, or NULL.
const char *timer_phases_current(struct jvm *jvm, uint64_t timer);

// Whether any phase has this in its name.
bool timer_phases_mention(const timed_phase_list *list, const char *text);
