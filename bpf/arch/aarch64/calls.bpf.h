// Whether a call has returned, on arm64.
#pragma once

#define MAX_CALL_DEPTH 32

#define RETURN_ADDRESS_AT_ENTRY(saved) LINK_REGISTER(saved)

// Each function that calls another saves its return address beside the frame pointer. So this is that of the
// outermost frame below `call_sp`, or the register's if there is none.
__noinline __u64 return_address_below(__u64 call_sp, __u64 sp, __u64 fp, __u64 lr)
{
    for (int depth = 0; depth < MAX_CALL_DEPTH && fp >= sp && fp < call_sp; depth++) {
        __u64 record[2] = {0};
        bpf_probe_read_user(record, sizeof(record), (void *)fp);
        sp = fp + sizeof(record);
        fp = record[0];
        lr = record[1];
    }
    return UNSIGNED_ADDRESS(lr);
}

#define RETURN_ADDRESS_NOW(saved, call_sp)                                                                   \
    return_address_below(call_sp, STACK_POINTER(saved), FRAME_POINTER(saved), LINK_REGISTER(saved))
