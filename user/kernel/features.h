// Finds out, by trying each, which of the features that the programs use this kernel lacks.
#pragma once

#include <bpf/libbpf.h>
#include <stdbool.h>

// A list for a person, or NULL if it lacks none. The caller frees it. This is slow, so it is for after a
// failed load, and it needs the privileges that loading does.
char *features_lacking(const struct bpf_object *object);

// Whether to load the build of the programs that does without what Linux 5.11 to 5.15 added.
bool features_need_old_build(void);
