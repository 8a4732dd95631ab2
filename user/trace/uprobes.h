// Puts one process's probes in and takes them out, by whichever mechanism the kernel has.
#pragma once

#include <bpf/libbpf.h>

#include "runtime/subject.h"

#define MAX_PROBES 64

// A zeroed one has none attached.
struct uprobes {
    bool has_multi_link;
    int multi_link_fd;
    struct bpf_link *perf_links[MAX_PROBES];
};

// Chooses the mechanism. Call it once, before the program is loaded.
void uprobes_prepare_program(struct bpf_program *program);

// On failure errno says why. Call uprobes_detach() either way.
bool uprobes_attach(struct uprobes *uprobes, const struct bpf_program *program, const struct subject *subject,
                    unsigned slot_index);

// Waits for the kernel: about 100 ms for all of them, or for each one on a kernel without uprobe_multi.
void uprobes_detach(struct uprobes *uprobes);
