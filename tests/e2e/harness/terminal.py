"""A pseudo-terminal, for output that differs when a person is watching."""
import os
import pty
import tty

from .process import Output


class Terminal:
    """Give `descriptor` to a process. Once that has exited and the block is left, `screen` is complete."""

    def __init__(self) -> None:
        controller, self.descriptor = pty.openpty()
        tty.setraw(self.descriptor)  # Or the kernel would add carriage returns of its own.
        self.screen = Output(open(controller, "rb"))

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        os.close(self.descriptor)
        if not failure:
            self.screen.wait_for_end()
