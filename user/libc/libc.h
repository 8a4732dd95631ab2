// Which C library a process runs on. Its threads and locks are understood only if that is glibc.
#pragma once

#include "process/maps.h"

bool libc_is_musl(const struct process *process);
