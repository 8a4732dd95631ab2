"""A program: takes on the limits in its first argument, which is JSON, and executes the other arguments.

setpriv cannot do this last step, as it loads no system call filter and is not there in an empty root.
"""
import ctypes
import errno
import json
import os
import socket
import sys
from typing import Any, Sequence

import seccomp  # type: ignore[import]

_PR_SET_KEEPCAPS, _PR_CAPBSET_DROP, _PR_SET_NO_NEW_PRIVS, _PR_CAP_AMBIENT, _RAISE = 8, 24, 38, 47, 2
_CAPABILITY_VERSION_3 = 0x20080522
_PROT_WRITE, _PROT_EXEC = 2, 4
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result: int) -> None:
    if result != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _prctl(*arguments: int) -> None:
    _check(_libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])))


def _become(uid: int, capabilities: int, bounding_set: int, last_capability: int) -> None:
    for number in range(last_capability + 1):
        if not bounding_set >> number & 1:
            _prctl(_PR_CAPBSET_DROP, number)
    _prctl(_PR_SET_KEEPCAPS, 1)
    os.setgroups([])
    os.setgid(uid)
    os.setuid(uid)
    halves = [capabilities & 0xffffffff] * 3 + [capabilities >> 32] * 3
    _check(_libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)(*halves)))
    for number in range(last_capability + 1):
        if uid != 0 and capabilities >> number & 1:
            _prctl(_PR_CAP_AMBIENT, _RAISE, number)


def _refuse_sockets_but(families: Sequence[str]) -> None:
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for family in {family for family in socket.AddressFamily if family.name not in families}:
        rules.add_rule(seccomp.ERRNO(errno.EAFNOSUPPORT), "socket", seccomp.Arg(0, seccomp.EQ, family))
    rules.load()


def _refuse_writable_code() -> None:
    rules = seccomp.SyscallFilter(seccomp.ALLOW)
    for call, bits in (("mmap", _PROT_WRITE | _PROT_EXEC), ("mprotect", _PROT_EXEC)):
        rules.add_rule(seccomp.ERRNO(errno.EPERM), call, seccomp.Arg(2, seccomp.MASKED_EQ, bits, bits))
    rules.load()


def _refuse_calls_but(calls: Sequence[str]) -> None:
    # Where systemd would return an error this kills, so that a refused call cannot go unnoticed.
    rules = seccomp.SyscallFilter(seccomp.KILL_PROCESS)
    for call in calls:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, call) >= 0:
            rules.add_rule(seccomp.ALLOW, call)
    rules.load()


def main(limits: dict[str, Any], command: list[str]) -> None:
    with open("/proc/sys/kernel/cap_last_cap") as file:
        last_capability = int(file.read())
    os.chroot(limits["root"])
    os.chdir("/")
    _become(limits["uid"], limits["capabilities"], limits["bounding_set"], last_capability)
    if limits["no_new_privileges"]:
        _prctl(_PR_SET_NO_NEW_PRIVS, 1)
    if limits["address_families"]:
        _refuse_sockets_but(limits["address_families"])
    if limits["no_writable_code"]:
        _refuse_writable_code()
    if limits["system_calls"]:
        _refuse_calls_but(limits["system_calls"])
    os.execv(command[0], command)


if __name__ == "__main__":
    main(json.loads(sys.argv[1]), sys.argv[2:])
