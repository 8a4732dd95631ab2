// Puts one process's probes in and takes them out, by whichever mechanism the kernel has.
#pragma once

#include <bpf/libbpf.h>

#include "kernel/process_state.h"

struct probe {
    uint8_t kind;     // as its runtime numbers them
    uint64_t address; // in the library's own terms
    uint64_t file_offset;
};

struct probe_list {
    struct probe items[MAX_PROBES];
    size_t count;
    pid_t pid;
    int library_fd;
    uint64_t bias; // from the library's addresses to the process's
};

// A zeroed one has none attached.
struct uprobes {
    bool has_multi_link;
    int multi_link_fd;
    struct bpf_link *perf_links[MAX_PROBES];
};

// Chooses the mechanism. Call it once, before the programs are loaded.
void uprobes_prepare_programs(struct bpf_object *object);

// `tables` is NULL where the kernel has cookies.
bool uprobes_attach(struct uprobes *uprobes, const struct bpf_program *program,
                    const struct probe_list *probes, const struct process_state *state,
                    const struct bpf_map *tables);

// Waits for the kernel: about 100 ms for all of them, or for each one on a kernel without uprobe_multi.
void uprobes_detach(struct uprobes *uprobes);
