// The kernel side: loads the BPF programs, and gives access to their slots and events.
#pragma once

#include "bpf/shared.h"
#include "util/base.h"

struct kernel_listener {
    void (*on_event)(void *context, const struct event_header *event, size_t size);
    void *context;
};

// It stays loaded until we exit, however that happens. Reports its own failure.
struct kernel *kernel_load(struct kernel_listener listener);

// Readable when events should not wait for the next poll.
int kernel_events_fd(const struct kernel *kernel);

// Returns whether there were any.
bool kernel_drain_events(struct kernel *kernel);

// Asks, once, for that descriptor to become readable soon after the next event.
void kernel_want_doorbell(struct kernel *kernel, bool wanted);

// Gives a process the slot at `index`, with its probes not yet armed. NULL and errno on failure.
struct slot *kernel_enrol(struct kernel *kernel, int pidfd, unsigned index);

const struct bpf_program *kernel_uprobe_program(const struct kernel *kernel);
