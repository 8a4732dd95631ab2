// The parts of the rules in rules.c.
#pragma once

#include "findings/rule.h"

typedef typeof(*((struct rule *)0)->weigh) weigher;
typedef typeof(*((struct rule *)0)->describe) describer;
typedef typeof(*((struct rule *)0)->explains_this) explainer;

// Not every rule has a use for every argument.
#define UNUSED __attribute__((unused))

// stops.c
weigher weigh_verdict, weigh_throttling, weigh_request, weigh_handshake, weigh_long_pause, weigh_death;
describer describe_verdict, describe_throttling, describe_requests, describe_long_pause, describe_death;
explainer explains_unless_starved;

// memory.c
weigher weigh_full_heap, weigh_growth, weigh_frequency, weigh_class_space, weigh_large_objects,
    weigh_memory_wait, weigh_collector_cpu;
describer describe_full_heap, describe_growth, describe_frequency, describe_large_objects,
    describe_memory_waits, describe_collector_cpu;
explainer explains_if_outrun;
bool is_class_space_shortage(const struct context *context, const struct event *event);

// waits.c
weigher weigh_wait, weigh_carriers, weigh_thread_pool;
describer describe_waits, describe_carriers, describe_thread_pool;
explainer explains_wait_of_holder;
bool explains_wait_of_carrier(const struct problem *cause, const struct problem *symptom);
void waits_note(struct context *context, const struct event *event);

// event_loop.c
weigher weigh_event_loop;
describer describe_event_loop;

// deadlock.c
weigher weigh_deadlock;
describer describe_deadlock;
explainer explains_queue_behind;
void deadlock_note(struct context *context, const struct event *event);
