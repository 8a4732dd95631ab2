// Where things are in HotSpot's frames and references on x86-64.
#pragma once

// Where HotSpot's frames keep things, in bytes: from an interpreted or entry frame's frame pointer, and from
// the stack pointer of a compiled frame's caller.
#define ARCH_JAVA_SAVED_FP 0
#define ARCH_JAVA_RETURN_ADDRESS 8
#define ARCH_JAVA_CALLER_SP (-8)
#define ARCH_JAVA_METHOD (-24)
#define ARCH_JAVA_BYTECODE (-64)
#define ARCH_JAVA_8_BYTECODE (-56)
#define ARCH_JAVA_CALL_WRAPPER (-48)
#define ARCH_COMPILED_RETURN_ADDRESS (-8)
#define ARCH_COMPILED_SAVED_FP (-16)

// Generational ZGC's references have one of four colour bits set, and the address starts just above that.
#define ARCH_Z_INVERTED_BITS 0
#define ARCH_Z_FIXED_SHIFT false
