// Finds out, by trying each, which of the features that the programs use this kernel lacks.
#include "kernel/features.h"

#include <bpf/bpf.h>
#include <errno.h>

#include "util/base.h"
#include "util/log.h"

// A probe gives 1 if the kernel has the feature, 0 if it lacks it, and less if that could not be told.

static int probe_map(int type)
{
    return libbpf_probe_bpf_map_type(type, NULL);
}

static int probe_program(int type)
{
    return libbpf_probe_bpf_prog_type(type, NULL);
}

// Uprobe programs are of the kprobe type.
static int probe_helper(int helper)
{
    return probe_program(BPF_PROG_TYPE_KPROBE) == 1
               ? libbpf_probe_bpf_helper(BPF_PROG_TYPE_KPROBE, helper, NULL)
               : -1;
}

static int probe_atomic(int operation)
{
    const struct bpf_insn program[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_K},
        {.code = BPF_STX | BPF_MEM | BPF_DW, .dst_reg = BPF_REG_10, .off = -8},
        {.code = BPF_STX | BPF_ATOMIC | BPF_DW, .dst_reg = BPF_REG_10, .off = -8, .imm = operation},
        {.code = BPF_JMP | BPF_EXIT}};
    AUTO_CLOSE int fd =
        bpf_prog_load(BPF_PROG_TYPE_SOCKET_FILTER, NULL, "GPL", program, COUNT_OF(program), NULL);
    return fd >= 0 ? 1 : errno == EINVAL ? 0 : -1;
}

struct feature {
    const char *name;
    int (*probe)(int which);
    int which;
};

static const struct feature features[] = {
    {"uprobe programs (CONFIG_BPF_EVENTS)", probe_program, BPF_PROG_TYPE_KPROBE},
    {"the BPF ring buffer", probe_map, BPF_MAP_TYPE_RINGBUF},
    {"bpf_probe_read_user", probe_helper, BPF_FUNC_probe_read_user},
    {"bpf_probe_read_kernel (which lockdown withholds)", probe_helper, BPF_FUNC_probe_read_kernel},
    {"bpf_jiffies64", probe_helper, BPF_FUNC_jiffies64},
};

// The build for old kernels does without these. The latest comes first.
static const struct feature conveniences[] = {
    {"bpf_task_pt_regs", probe_helper, BPF_FUNC_task_pt_regs},
    {"bpf_get_attach_cookie", probe_helper, BPF_FUNC_get_attach_cookie},
    {"bpf_task_storage_get", probe_helper, BPF_FUNC_task_storage_get},
    {"BPF atomics", probe_atomic, BPF_CMPXCHG},
};

bool features_need_old_build(void)
{
    for (size_t i = 0; i < COUNT_OF(conveniences); i++) {
        if (conveniences[i].probe(conveniences[i].which) == 0) {
            log_verbose("this kernel lacks %s", conveniences[i].name);
            return true;
        }
    }
    return getenv("GCPAUSESNOOP_OLD_KERNEL");
}

static void add(char **list, const char *name, const char *kind)
{
    char item[128];
    snprintf(item, sizeof(item), "%s%s", name, kind);
    if (*list && strstr(*list, item))
        return;
    AUTO_FREE char *earlier = *list;
    must(asprintf(list, "%s%s%s", earlier ?: "", earlier ? ", " : "", item) < 0 ? NULL : *list);
}

// The kernel's BTF names its tracepoints and iterators.
static void add_missing_hooks(char **list, const struct bpf_object *object)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, object)
    {
        if (bpf_program__type(program) != BPF_PROG_TYPE_TRACING)
            continue;
        enum bpf_attach_type type = bpf_program__expected_attach_type(program);
        const char *hook = strchr(bpf_program__section_name(program), '/') + 1;
        if (libbpf_find_vmlinux_btf_id(hook, type) == -ENOENT)
            add(list, hook, type == BPF_TRACE_ITER ? " iterators" : " tracepoints");
    }
}

char *features_lacking(const struct bpf_object *object)
{
    char *list = NULL;
    for (size_t i = 0; i < COUNT_OF(features); i++)
        if (features[i].probe(features[i].which) == 0)
            add(&list, features[i].name, "");
    add_missing_hooks(&list, object);
    return list;
}
