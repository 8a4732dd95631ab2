// Attaches by pid, so that other processes that map the library pay nothing and overlays never fire twice.
#include "kernel/uprobes.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/log.h"

// Linux 6.6 added this, after the headers and the libbpf that we build with.
#define ATTACH_TYPE_UPROBE_MULTI 48

struct multi_link_request {
    uint32_t program_fd;
    uint32_t target_fd;
    uint32_t attach_type;
    uint32_t link_flags;
    uint64_t path;
    uint64_t offsets;
    uint64_t reference_counter_offsets;
    uint64_t cookies;
    uint32_t count;
    uint32_t flags;
    uint32_t pid;
    uint32_t padding;
};

static int create_multi_link(int program_fd, const char *path, pid_t pid, const __u64 *offsets,
                             const __u64 *cookies, size_t count)
{
    struct multi_link_request request = {
        .program_fd = program_fd,
        .attach_type = ATTACH_TYPE_UPROBE_MULTI,
        .path = (uintptr_t)path,
        .offsets = (uintptr_t)offsets,
        .cookies = (uintptr_t)cookies,
        .count = count,
        .pid = pid,
    };
    return (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof(request));
}

static bool kernel_has_multi_links(void)
{
    const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                           {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = ATTACH_TYPE_UPROBE_MULTI);
    AUTO_CLOSE int fd =
        bpf_prog_load(BPF_PROG_TYPE_KPROBE, NULL, "GPL", return_zero, COUNT_OF(return_zero), &options);
    // Only a kernel that knows the link type gets as far as objecting to a directory. The first ones to have
    // it matched the pid against one thread alone; the fix for that came with a check that refuses a negative
    // pid.
    const __u64 zero = 0;
    return fd >= 0 && create_multi_link(fd, "/", 0, &zero, &zero, 1) < 0 && errno == EBADF &&
           create_multi_link(fd, "/", -1, &zero, &zero, 1) < 0 && errno == EINVAL;
}

void uprobes_prepare_programs(struct bpf_object *object)
{
    bool multi = !getenv("GCPAUSESNOOP_NO_UPROBE_MULTI") && kernel_has_multi_links();
    log_verbose("attaching with %s",
                multi ? "one uprobe_multi link per process" : "one perf event per probe");
    for (struct bpf_program *program = NULL; multi && (program = bpf_object__next_program(object, program));)
        if (text_equals(bpf_program__section_name(program), "uprobe"))
            bpf_program__set_expected_attach_type(program, ATTACH_TYPE_UPROBE_MULTI);
}

bool uprobes_attach(struct uprobes *uprobes, const struct bpf_program *program,
                    const struct probe_list *probes, const struct process_state *state,
                    const struct bpf_map *tables)
{
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", probes->library_fd);
    __u64 offsets[MAX_PROBES];
    struct probe_table table = {0};
    size_t count = probes->count;
    uint32_t index = process_state_index(state);
    for (size_t i = 0; i < count; i++) {
        offsets[i] = probes->items[i].file_offset;
        table.addresses[i] = probes->bias + probes->items[i].address;
        table.cookies[i] = PROBE_COOKIE(index, probes->items[i].kind);
    }
    if (tables && bpf_map_update_elem(bpf_map__fd(tables), &index, &table, BPF_ANY) != 0)
        return false;
    if (count && bpf_program__expected_attach_type(program) == ATTACH_TYPE_UPROBE_MULTI) {
        uprobes->multi_link_fd =
            create_multi_link(bpf_program__fd(program), path, probes->pid, offsets, table.cookies, count);
        return uprobes->has_multi_link = uprobes->multi_link_fd >= 0;
    }
    for (size_t i = 0; i < count; i++) {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = tables ? 0 : table.cookies[i]);
        uprobes->perf_links[i] =
            bpf_program__attach_uprobe_opts(program, probes->pid, path, offsets[i], &options);
        if (!uprobes->perf_links[i])
            return false;
    }
    return true;
}

void uprobes_detach(struct uprobes *uprobes)
{
    if (uprobes->has_multi_link)
        close(uprobes->multi_link_fd);
    for (size_t i = 0; i < MAX_PROBES; i++)
        bpf_link__destroy(uprobes->perf_links[i]);
    *uprobes = (struct uprobes){0};
}
