// V8's state for the main thread.
#pragma once

#include "runtimes/node/node.h"

// Where its stack began, or 0.
uint64_t isolate_stack_start(const struct process *process);

// The address of its Heap. It is 0 until V8 has set that up, or if it cannot be found.
uint64_t isolate_find_heap(const struct node *node);

// The most that its old generation may hold. The process dies at that, whatever room the young one has.
optional isolate_heap_limit(const struct node *node, uint64_t heap);
