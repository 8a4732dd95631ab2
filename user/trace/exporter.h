// Serves /metrics and /healthz. Any thread may call it, and no call waits for a client.
#pragma once

#include <sys/socket.h>

#include "bpf/shared.h"
#include "model/record.h"

// What a target's thread knows beyond its slot. A time is 0 if nothing is in progress.
struct glimpse {
    int64_t early_pause_began_ns; // of a pause that the probes did not see begin
    int64_t cycle_began_ns;
    optional gc_cpu_ns;
};

// It lasts until we exit.
struct exporter *exporter_new(bool counts_locks);

// Reports its own failure.
bool exporter_listen(struct exporter *exporter, const struct sockaddr_storage *address);

void exporter_add(struct exporter *exporter, const struct record *record);

// From now on each scrape reads the slot itself, so that a hang shows even if the target's thread is stuck.
void exporter_watch(struct exporter *exporter, int64_t pid, const struct slot *slot, struct glimpse glimpse);

// Call it before the slot has another owner.
void exporter_forget(struct exporter *exporter, int64_t pid, const struct slot *slot);

// The main loop has come round. /healthz fails if it stops doing so.
void exporter_note_heartbeat(struct exporter *exporter);
