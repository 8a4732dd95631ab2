// What to call things in a table or a sentence.
#pragma once

#include "model/record.h"

// Stands for the method in which a thread waits, if that was inlined.
#define FRAME_SLEEP_OR_JOIN "[sleep or join]"

// Its cause, or else its operation. The steps of a cycle share a cause, so they go by operation if that tells
// them apart. May be NULL.
const char *pause_title(const struct pause *pause);

// "shop/checkout (app.jar)", or the name alone. Either may be NULL.
const char *service_label(const char *name, const char *workload, struct arena *arena);

// "\"main\"", or "thread 12", or "a thread". `thread` may be NULL.
const char *thread_label(const struct thread *thread, struct arena *arena);

// "write(/var/log/gc.log)" or "futex", or NULL if it is not blocked in a system call.
const char *thread_blocked_label(const struct thread *thread, struct arena *arena);

// "Orders.place:88", with the line if it is known.
const char *thread_frame_label(const struct thread *thread, size_t index, struct arena *arena);

// "exited with status 1", "died of SIGSEGV", or NULL if that is not known.
const char *detach_death_label(const struct detach *detach, struct arena *arena);

// "gzip (pid 7, 1.20s), ...", or NULL if there are none. `why` may be NULL.
const char *why_neighbours_label(const struct why *why, struct arena *arena);

// "byte[] of 3.00M", or NULL if nothing is known of it. `allocation` may be NULL.
const char *allocation_label(const struct allocation *allocation, struct arena *arena);

// A native frame, such as "Mutex::lock", "write.part.0" or "libc.so.6+0x1a2b", does not.
bool frame_names_method(const char *frame);

// Its class and method, without their package.
const char *frame_short_name(const char *frame);
