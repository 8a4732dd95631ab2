// A small library that has what the searches look for in HotSpot and CoreCLR, for the fuzzer to damage.
.macro function name
    .text
    .type \name, @function
\name: .cfi_startproc
.endm

.macro finish name
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

.macro counter text, name
    .lcomm \name\()_counter, 8
    .section .rodata
\name\()_text: .string "\text"
    function \name\()_make
    lea \name\()_text(%rip), %rsi
    call \name
    mov %rax, \name\()_counter(%rip)
    finish \name\()_make
    function \name
    push %rbx
    .cfi_adjust_cfa_offset 8
    mov \name\()_counter(%rip), %rax
    mov 0x28(%rax), %rax
    add %rdi, (%rax)
    pop %rbx
    finish \name
.endm

.macro logger text, name
    .lcomm \name\()_settings, 32
    function \name
    mov \name\()_settings(%rip), %rax
    mov \name\()_settings + 8(%rip), %ecx
    lea \text(%rip), %rdx
    finish \name
.endm

counter safepoints, safepoint_begin
counter safepointSyncTime, safepoint_synchronized
counter safepointTime, safepoint_end

.section .rodata
begin_text: .string "{ =========== BEGINGC"
end_text: .string "========== ENDGC"
event_text: .string "DotNETRuntime:GCSuspendEEBegin_V1"
.data
tracepoint: .quad event_text, 0

logger begin_text, workstation_start
logger begin_text, server_start
logger end_text, workstation_end
logger end_text, server_end

function suspend_begin
    cmpl $0, tracepoint + 8(%rip)
    .nops 40
finish suspend_begin

.section .note.GNU-stack
