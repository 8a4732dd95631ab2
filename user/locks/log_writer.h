// Finds the thread that is writing a log, where what the others wait on has no owner to name it.
#pragma once

#include "stacks/inspector.h"

// For a log's semaphore, which `function` takes.
bool log_writer_capture_inside(struct inspector *inspector, const char *function,
                               const snapshot_list *threads, struct capture *capture);

// For a full queue. `logger` is NULL if the threads that fill it are in none.
bool log_writer_capture_consumer(struct inspector *inspector, const struct logger *logger,
                                 const snapshot_list *threads, struct capture *capture);

// Stands for the logger in that case.
extern const struct logger log_writer_unknown_queue;
