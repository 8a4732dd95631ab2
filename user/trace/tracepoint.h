// Attaches to the tracepoints that only tracefs can name.
#pragma once

#include <bpf/libbpf.h>

// `name` is as in "syscalls/sys_enter_futex". NULL and errno on failure.
struct bpf_link *tracepoint_attach(const struct bpf_program *program, const char *name);
