"""A workload that prints "ready", and then answers each command with "done" and a number."""
from .process import Process


class Puppet(Process):
    _commands_sent = 0

    def wait_ready(self) -> None:
        self.expect(lambda line: line == "ready", '"ready"')

    def begin(self, command: str) -> None:
        """Sends a command, without waiting for it. Each workload lists its own in its first comment."""
        self.send(command)
        self._commands_sent += 1

    def is_done(self) -> bool:
        return sum(line.startswith("done ") for line in list(self.stdout.lines)) == self._commands_sent

    def wait_done(self) -> int:
        """Waits for the last command sent, and returns its result."""
        answer = self.expect(lambda line: line.startswith("done "), '"done"', self._commands_sent)
        return int(answer.split()[1])

    def do(self, *commands: str) -> int:
        for command in commands:
            self.begin(command)
        return self.wait_done()
