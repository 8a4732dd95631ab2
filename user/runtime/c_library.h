// Which C library a process runs on. Its threads and locks are understood only if that is glibc.
#pragma once

#include "runtime/subject.h"

bool c_library_is_musl(const struct process *process);

// For a subject that has been examined. On musl it turns off the reports on locks, and says so in `missing`.
void c_library_limit(struct subject *subject);
