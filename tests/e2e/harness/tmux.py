"""A real terminal emulator, with one shell command in it."""
import re
from pathlib import Path

from .process import Process, run, wait_until


class Tmux:
    """`server` is a process running `server_command(socket)`; the command runs in its namespaces."""

    @staticmethod
    def server_command(socket: Path) -> list[str]:
        return ["tmux", "-f", "/dev/null", "-S", str(socket), "-D"]

    def __init__(self, server: Process, socket: Path, command: str) -> None:
        self._socket = socket
        wait_until(lambda: socket.exists() or not server.is_running(), "tmux")
        self.run("new-session", "-d", "-x", "80", "-y", "24", "sh", "-c", command)

    def run(self, *words: str) -> str:
        return run("tmux", "-N", "-S", self._socket, *words)

    def press(self, *keys: str) -> None:
        self.run("send-keys", *keys)

    def wait_for(self, pattern: str) -> list[str]:
        """The screen's lines, once they match."""
        screens = [""]

        def matches() -> object:
            screens[0] = self.run("capture-pane", "-p")
            return re.search(pattern, screens[0], re.DOTALL)
        try:
            wait_until(matches, pattern, 0.05)
        except TimeoutError as error:
            raise TimeoutError(f"{error}\n{screens[0]}") from None
        return screens[0].splitlines()
