// Follows a reference that ZGC has yet to mend. It leaves one pointing to where its object used to be, until
// the application loads it or the next marking does, and may reuse that memory before then.
#pragma once

#include "runtimes/hotspot/layout.h"

// A zeroed one changes no address.
struct forwarding {
    uint64_t bad_colours; // the variable that says which are stale
    uint64_t offset_mask; // of an address, within the heap
    // The young generation's, or the only one, and the old one's.
    struct {
        uint64_t table;        // what is known of each part of the heap that has been emptied
        uint64_t good_colours; // a variable too
    } generations[2];
    uint64_t header_bytes; // before a part's entries
};

// The tables stay 0 if this JVM's are not understood.
struct forwarding forwarding_find(const struct memory *memory, const struct layout *layout,
                                  const struct hotspot_symbols *symbols, bool is_generational);

// Where the object is now. `address` is the one in the reference.
uint64_t forwarding_follow(const struct forwarding *forwarding, const struct memory *memory,
                           const struct layout *layout, uint64_t reference, uint64_t address);
