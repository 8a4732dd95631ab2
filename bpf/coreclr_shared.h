// What the kernel side and user space share about CoreCLR.
#pragma once

#define CORECLR_GC_COPIES 2

#define CORECLR_SUSPEND_FOR_GC 1
#define CORECLR_SUSPEND_FOR_GC_PREP 6
#define CORECLR_SUSPENDS_FOR_GC(reason)                                                                      \
    ((reason) == CORECLR_SUSPEND_FOR_GC || (reason) == CORECLR_SUSPEND_FOR_GC_PREP)

struct coreclr_config {
    __u64 gc_settings[CORECLR_GC_COPIES]; // addresses
};

struct coreclr_state {
    __u64 restarted_ns; // the latest
};

// One that a thread has announced.
struct coreclr_suspension {
    __u64 begin_ns;
    __u32 reason;
    __u32 owes_restart; // it has suspended the others, and has not yet announced their restart
};

// The start of the collector's gc_mechanisms, which is the same from .NET 6 to 10.
struct coreclr_gc_settings {
    __u64 index;
    __u32 generation;
    __u32 unused_1[4];
    __u32 concurrent;
    __u32 unused_2[7];
    __u32 reason;
    __u32 unused_3[2];
    __u32 interrupts_background;
};
