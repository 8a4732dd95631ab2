// Keeps what the kernel side has lately said of blocked and late threads, and explains pauses and allocation
// stalls by it. It belongs to the process's worker.
#pragma once

#include "locks/wait_classes.h"
#include "why/sentence.h"

struct evidence *evidence_new(struct inspector *inspector, struct wait_classes *classes);
void evidence_free(struct evidence *evidence);

void evidence_decode(struct evidence *evidence, const struct event_header *event);

// While a pause is slow to stop its threads, sees which are running on, and where. Returns when to call it
// again.
int64_t evidence_poll(struct evidence *evidence, int64_t now_ns);

// For a pause or an allocation stall. The record has its length, kind and operation already.
void evidence_explain(void *evidence, const struct event_header *event, struct record *record);
