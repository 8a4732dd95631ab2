// V8's collections, as records.
#pragma once

#include "runtimes/node/node.h"

struct node_pauses *node_pauses_new(void);
void node_pauses_free(struct node_pauses *pauses);

void node_pauses_decode(struct target *target, const struct event_header *event);
struct progress node_pauses_progress(struct target *target, struct arena *arena);
