// Phrases that the texts of several findings share. Each lives in the arena.
#pragma once

#include "findings/rule.h"

const char *words_duration(int64_t ns, struct arena *arena);
const char *words_size(int64_t bytes, struct arena *arena);

// "3 pauses".
const char *words_count(double count, const char *noun, struct arena *arena);

// The two together, or "" if the text is NULL.
const char *words_if(const char *prefix, const char *text, struct arena *arena);

// A class without its package.
const char *words_class(const char *name);
// The same, without the inner class that does a lock's work.
const char *words_lock(const char *name, struct arena *arena);

// " in PdfWriter.close:212", or "". The thread may be NULL.
const char *words_place(const struct thread *thread, struct arena *arena);

// "\"pdf-export\" in PdfWriter.close:212".
const char *words_thread(const struct thread *thread, struct arena *arena);

// "6 pauses in 14.0s, 2.10s in all, the longest 990ms", or "A pause of 990ms".
const char *words_tally(const struct problem *problem, const char *noun, struct arena *arena);

// " The heap then held 95.0M of 96.0M.", or "".
const char *words_heap(const struct context *context, const struct problem *problem, struct arena *arena);
