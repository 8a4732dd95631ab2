// Writes records from a thread of its own. A reader or a disk that falls behind costs counted records, and
// never a wait.
#pragma once

#include "format/format.h"

// Its functions run on the writer's thread, may block, and return 0 or an errno value.
struct destination {
    const char *lost_name; // the `what` of the records that it drops
    int64_t gather_ns;     // for how long records are held, to be written together
    int (*write)(struct destination *destination, const char *bytes, size_t size);
    int (*reopen)(struct destination *destination); // may be NULL
};

struct destination *async_writer_standard_output(void);

// Takes over the format. Reports its own failure.
struct async_writer *async_writer_new(struct destination *destination, struct format *format);

// Calls must not overlap. Returns false if there was no room for the record.
bool async_writer_write(struct async_writer *writer, const struct record *record);

// Has the destination reopened after what is waiting. That also ends an error.
void async_writer_reopen(struct async_writer *writer);

// The errno value that has stopped the writing, or 0. Any thread may ask.
int async_writer_error(const struct async_writer *writer);

// Waits until all is written, or for as long as something has been within `patience_ns`. Returns the first
// error that there ever was, ETIMEDOUT, or 0.
int async_writer_finish(struct async_writer *writer, int64_t patience_ns);
