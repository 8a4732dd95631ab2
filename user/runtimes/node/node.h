// What is known of one Node.js process.
#pragma once

#include "kernel/process_state.h"
#include "runtime/target.h"
#include "runtimes/node/image.h"
#include "runtimes/node/loop.h"
#include "runtimes/node/objects.h"
#include "runtimes/node/shared.h"

struct node {
    struct target *target;
    int64_t first_look_ns;
    struct node_image image;
    struct v8_layout layout;
    struct loop_place loop;
    uint64_t outermost_entry; // the frame in which C++ first called JavaScript, in the latest stack; or 0
    struct node_pauses *pauses;
    struct loop_watch *watch; // NULL if the loop cannot be watched
};

// The kernel side's, once it is attached.
static inline struct node_config *node_config(struct target *target)
{
    return target->state ? process_state_runtime_config(target->state) : (void *)target->config.runtime_data;
}
