// The least that passes for a Go 1.26 program on x86-64, written as bytes so that it assembles anywhere.

.macro function label, name
    .section .gopclntab, "a"
    .subsection 1
\label\()_name: .asciz "runtime.\name"
    .subsection 2
    .long \label - _start, \label\()_description - entries
    .subsection 3
\label\()_description: .long \label - _start, \label\()_name - names
    .text
\label: .byte 0x49, 0x3b, 0x66, 0x10, 0x76, 0
.endm

.macro refer target, bytes:vararg
    .byte \bytes
    .long \target - . - 4
.endm

    .section .gopclntab, "a"
header:
    .long 0xfffffff1
    .byte 0, 0, 1, 8
    .quad 8, 0, 0, names - header, 0, 0, 0, entries - header
    .subsection 1
names:
    .subsection 2
entries:

    .text
    .globl _start
_start:
    function stop_world, stopTheWorldWithSema
    function stop_thread, gcstopm
    refer variables, 0x8a, 0x0d
    function start_world, startTheWorldWithSema
    function start_cycle, "(*gcControllerState).startCycle"
    function end_cycle, "(*gcControllerState).endCycle"
    function reset_live, "(*gcControllerState).resetLive"
    .byte 0x48, 0x89, 0x98, 152, 0, 0, 0
    function finish, "(*gcCPULimiterState).finishGCTransition"
    function gc_start, gcStart
    refer variables, 0x48, 0x8d, 0x0d
    .byte 0xf0, 0x0f, 0xc1, 0x01
    refer variables, 0x48, 0x63, 0x0d
    refer variables, 0x48, 0x8d, 0x05
    refer start_cycle, 0xe8
end:
    .section .gopclntab, "a"
    .subsection 2
    .long end - _start, 0

    .section .go.buildinfo, "aw"
    .ascii "\377 Go buildinf:\010\002"
    .zero 16
    .ascii "\010go1.26.0"

    .section .go.module, "aw"
variables:
    .zero 176
    .quad _start
