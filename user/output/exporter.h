// Serves /metrics and /healthz. Any thread may call it, and no call waits for a client.
#pragma once

#include <sys/socket.h>

#include "model/metrics.h"

// Where each scrape asks what a process is in the middle of, so that a stall shows though it has no record
// yet.
struct live_source {
    int64_t pid;
    struct live_status (*read)(const struct live_source *source); // never blocks
    struct live_source *prev, *next;                              // the exporter's
};

// It lasts until we exit.
struct exporter *exporter_new(bool counts_locks);

// Reports its own failure.
bool exporter_listen(struct exporter *exporter, const struct sockaddr_storage *address);

void exporter_add(struct exporter *exporter, const struct record *record);

// The source must last until it is forgotten.
void exporter_watch(struct exporter *exporter, struct live_source *source);

// The process has gone, whether it was watched or not.
void exporter_forget(struct exporter *exporter, struct live_source *source);

// The main loop has come round. /healthz fails if it stops doing so.
void exporter_note_heartbeat(struct exporter *exporter);
