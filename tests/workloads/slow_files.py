"""slow_files.py DIRECTORY MOUNT_POINT DELAY_MS: shows a directory's files through FUSE, reading slowly.

It speaks the protocol of <linux/fuse.h> itself, and prints "ready" once it is mounted. Stopping this process
makes a dead file system. Run it in a mount namespace of its own: it never unmounts. While
DIRECTORY has NAME.fails-from, with a number, NAME cannot be read past that byte.
"""
import contextlib
import ctypes
import errno
import os
import struct
import sys
import time
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, WRITE, RELEASE, INIT, INTERRUPT, BATCH_FORGET = (
    1, 2, 3, 14, 15, 16, 18, 26, 36, 42)
UNANSWERED = (FORGET, INTERRUPT, BATCH_FORGET)
REQUEST, REPLY, TRANSFER = struct.Struct("IIQQ16x"), struct.Struct("IiQ"), struct.Struct("8xQI20x")
MAX_WRITE_BYTES = 1 << 16


class Files:
    """A node's number is its place in `_paths`, counted from 1. Neither names nor attributes are cached."""

    def __init__(self, directory: Path, delay_s: float) -> None:
        self._paths = [directory, *directory.iterdir()]
        self._delay_s = delay_s

    def answer(self, opcode: int, node: int, body: bytes) -> bytes:
        if opcode == INIT:  # No readahead, so each page of a mapping is a fault.
            return struct.pack("IIIIHHI40x", 7, 31, 0, 0, 0, 0, MAX_WRITE_BYTES)
        if opcode == LOOKUP:
            return self._look_up(os.fsdecode(body.rstrip(b"\0")))
        if opcode == GETATTR:
            return bytes(16) + self._attributes(node)
        if opcode == OPEN:
            return bytes(16)
        if opcode == RELEASE:
            return b""
        if opcode in (READ, WRITE):
            return self._transfer(opcode, node, body)
        raise OSError(errno.ENOSYS, "not implemented")

    def _look_up(self, name: str) -> bytes:
        path = self._paths[0] / name
        if path not in self._paths:
            raise OSError(errno.ENOENT, name)
        node = self._paths.index(path) + 1
        return struct.pack("Q32x", node) + self._attributes(node)

    def _attributes(self, node: int) -> bytes:
        status = self._paths[node - 1].stat()
        return struct.pack("QQ44xII20x", node, status.st_size, status.st_mode, 1)

    def _transfer(self, opcode: int, node: int, body: bytes) -> bytes:
        offset, size = TRANSFER.unpack_from(body)
        with contextlib.suppress(FileNotFoundError):
            if offset + size > int(Path(f"{self._paths[node - 1]}.fails-from").read_text()):
                raise OSError(errno.EIO, "told to fail")
        with self._paths[node - 1].open("rb" if opcode == READ else "r+b") as file:
            file.seek(offset)
            if opcode == WRITE:
                return struct.pack("I4x", file.write(body[TRANSFER.size:]))
            time.sleep(self._delay_s)
            return file.read(size)


def mount(at: str) -> int:
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"slow_files", os.fsencode(at), b"fuse", ctypes.c_ulong(0), options.encode()) != 0:
        raise OSError(ctypes.get_errno(), f"mount {at}")
    return device


def serve(device: int, files: Files) -> None:
    while True:
        request = os.read(device, 2 * MAX_WRITE_BYTES)
        _, opcode, unique, node = REQUEST.unpack_from(request)
        if opcode in UNANSWERED:
            continue
        try:
            status, reply = 0, files.answer(opcode, node, request[REQUEST.size:])
        except OSError as error:
            status, reply = -(error.errno or errno.EIO), b""
        os.write(device, REPLY.pack(REPLY.size + len(reply), status, unique) + reply)


def main() -> None:
    directory, mount_point, delay_ms = sys.argv[1:]
    device = mount(mount_point)
    print("ready", flush=True)
    serve(device, Files(Path(directory), int(delay_ms) / 1e3))


if __name__ == "__main__":
    main()
