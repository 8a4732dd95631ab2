// The recording of -o. Calls must not overlap, and none waits for the disk.
#pragma once

#include "model/record.h"

// Reports its own failure.
struct recorder *recorder_new(const char *path, bool appends);

// Returns false if the record is lost.
bool recorder_write(struct recorder *recorder, const struct record *record);

// Goes on in whatever file now has the path, and repeats there the `start`, each live process's `attach`, and
// its open findings.
void recorder_reopen(struct recorder *recorder);

// False if a write has ever failed, or the rest cannot be written. That has been reported.
bool recorder_finish(struct recorder *recorder);
