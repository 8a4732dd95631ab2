"""`top`, as a person sees it in a real terminal emulator."""
import shlex

import pytest

from harness import jdks, paths, workloads
from harness.tmux import Tmux

TABLE = r"PID SERVICE +STOPPED +P99 +HEAP +WAITING +WORST"


def open_top(stage, host, *arguments):
    """The shell then says how it ended, and whether the terminal's modes are as they were."""
    socket, pid_file = stage.new_path("tmux"), stage.directory / "pid"
    top = ["sh", "-c", f'echo $$ > {pid_file}; exec "$@"', "-", str(paths.TRACER), "top", *arguments]
    command = (f"ulimit -c 0; modes=$(stty -g); {shlex.join(top)}; echo status $?; "
               "[ $modes = $(stty -g) ] && echo sane; cat")
    return Tmux(stage.process(Tmux.server_command(socket), inside=host), socket, command)


def services(lines):
    return [line.split()[1] for line in lines[2:-1] if line.strip()]


def assert_restored(terminal, status):
    terminal.wait_for(f"status {status}\nsane")
    assert terminal.run("display", "-p", "#{alternate_on} #{cursor_flag} #{keypad_flag}").strip() == "0 1 0"


def test_worst_comes_first_and_keys_sort_filter_and_open(stage, host):
    def start(name):
        return stage.jvm(collector=jdks.G1, log=None, inside=host, main=["-jar", stage.jar(name)])
    start("alpha.jar")
    guilty = start("zulu\x1b[2J.jar")
    terminal = open_top(stage, host, "--slow", "1m")
    terminal.wait_for(f"2 processes, 0 with a finding.*{TABLE}.*nothing wrong.*nothing wrong")

    guilty.do("gc 20")
    lines = terminal.wait_for("1 with a finding")
    assert services(lines) == [r"zulu\x1b[2J.jar", "alpha.jar"] and lines[2].endswith("explicit GC")
    assert len(lines) == 24 and "q quit" in lines[-1]

    terminal.press("Enter")
    terminal.wait_for(rf"EXPLICIT GC.*Next:.*java.lang.System.gc.*{workloads.PUPPET}.*Esc back")
    terminal.press("Left", *"sssss")
    assert services(terminal.wait_for("by service"))[0] == "alpha.jar"
    terminal.press("r")
    assert services(terminal.wait_for("reversed"))[1] == "alpha.jar"
    terminal.press("/", "g1 ALP", "Enter")
    assert services(terminal.wait_for(r"filter \(g1 ALP\)")) == ["alpha.jar"]

    for width, height in ((10, 2), (1, 1), (150, 40)):
        terminal.run("resize-window", "-x", str(width), "-y", str(height))
    terminal.wait_for(rf"{TABLE}\n[^\n]*alpha.jar[^\n]*\n{{37}}Up/Down")
    terminal.press("q")
    assert_restored(terminal, 0)


@pytest.mark.parametrize("signal, status", [("TERM", 0), ("QUIT", 131), ("SEGV", 139), ("USR1", 138)])
def test_terminal_is_restored_after_a_signal(stage, host, signal, status):
    terminal = open_top(stage, host)
    terminal.wait_for("No JVM or .NET process")
    host.run("sh", "-c", f"kill -{signal} $(cat {stage.directory / 'pid'})")
    assert_restored(terminal, status)


def test_without_a_terminal_it_says_what_to_use(stage, host):
    tracer = stage.tracer("top", inside=host)
    assert tracer.wait() == 1
    assert "needs a terminal" in tracer.stderr.text and "gcpausesnoop -q -i 10" in tracer.stderr.text
