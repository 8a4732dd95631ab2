// How to get from a frame to its caller's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct saved_register {
    enum {
        REGISTER_UNKNOWN,
        REGISTER_UNCHANGED,
        REGISTER_ON_STACK,
    } place;
    int64_t offset; // from the caller's stack pointer
};

struct unwind_rule {
    bool is_outermost;
    bool from_fp; // the caller's stack pointer is an offset from the frame pointer, or else from the stack
                  // pointer
    int64_t offset;
    struct saved_register return_address;
    struct saved_register fp;
};
