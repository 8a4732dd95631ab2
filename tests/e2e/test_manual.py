"""The man page and the bash completion keep up with --help."""
import os
import pty
import re
import select
import shlex
import subprocess

import pytest

from harness import paths
from harness.process import PATIENCE_S, run

PACKAGE = paths.ROOT / "tools" / "package"
COMPLETION = PACKAGE / "completion.bash"
LIBRARY = "/usr/share/bash-completion/bash_completion"
OPTION = r"(?<![\w-])--?[A-Za-z][a-z-]*"


def options_heading(text):
    """Those that begin a line, as in "-p, --pid PID"."""
    return {option for heading in re.findall(rf"^ +({OPTION}(?:, {OPTION})?)", text, re.MULTILINE)
            for option in heading.split(", ")}


@pytest.fixture(scope="module")
def options():
    found = options_heading(run(paths.TRACER, "--help"))
    assert {"-p", "--pid", "--stall-cycle", "--until"} <= found
    return found


def offers(*words):
    script = (f'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              f'_gcpausesnoop "$1" {shlex.quote(words[-1])}; echo "${{COMPREPLY[*]}}"')
    return set(run("bash", "-c", script, COMPLETION, "gcpausesnoop", *words).split())


def after_tab(directory, typed, sourced):
    """The command line in an interactive bash, once Tab has been pressed."""
    start_up = directory / "bashrc"
    start_up.write_text("".join(f"source {shlex.quote(str(path))}\n" for path in sourced) +
                        """bind -x '"\\C-t": echo "<<$READLINE_LINE>>"'; PS1=ready\n""")
    ours, theirs = pty.openpty()
    environment = {"PATH": "/usr/bin:/bin", "TERM": "dumb", "INPUTRC": "/dev/null", "HISTFILE": ""}
    with subprocess.Popen(["setsid", "--ctty", "bash", "--rcfile", start_up, "-i"], cwd=directory,
                          env=environment, stdin=theirs, stdout=theirs, stderr=theirs) as bash:
        try:
            read_until(ours, "ready")
            os.write(ours, f"{typed}\t\x14".encode())
            return read_until(ours, "<<(.*)>>")[1]
        finally:
            bash.kill()
            os.close(ours)
            os.close(theirs)


def read_until(terminal, pattern):
    text = ""
    while not (match := re.search(pattern, text)):
        assert select.select([terminal], [], [], PATIENCE_S)[0], text
        text += os.read(terminal, 4096).decode()
    return match


def test_man_page_describes_the_options_of_help(stage, options):
    page = stage.process(["sh", "-c", 'scdoc < "$0" | man --warnings --local-file -',
                          PACKAGE / "gcpausesnoop.8.scd"], env={"LC_ALL": "C", "MANWIDTH": "200"})
    page.finish()
    assert page.stderr.lines == []
    assert options_heading(page.stdout.text) == options


def test_completion_offers_the_options_of_help(options):
    assert offers("-") | offers("list", "-") | offers("report", "-") | offers("diff", "-") == options


@pytest.mark.parametrize("command", ["", "top", "list", "report", "diff"])
def test_completion_offers_an_option_where_the_program_takes_it(stage, options, command):
    values = {"--runtime": "jvm", "--lock-probe": "sched", "--format": "text", "--pid": "1", "--listen": "0",
              "--output": "/dev/null", "--since": "2026-01-01T00:00:00Z", "--until": "2026-01-02T00:00:00Z"}
    help_text, offered = run(paths.TRACER, "--help"), offers(*command.split(), "-")
    for option in sorted(name for name in options - {"--help", "--version"} if name.startswith("--")):
        takes_value = re.search(rf"^ +(-\w, )?{option} [A-Z[]", help_text, re.MULTILINE)
        words = [*command.split(), option, *[values.get(option, "1s")] * bool(takes_value)]
        # Without root, and with no recording to read, it gets no further than its arguments.
        files = ["absent"] * {"report": 1, "diff": 2}.get(command, 0)
        tracer = stage.tracer(*words, *files, **stage.as_nobody())
        tracer.wait()
        assert ("does not apply" not in tracer.stderr.text) == (option in offered), tracer
        assert ("--help" in offers(*command.split(), option, "--hel")) == (not takes_value), option


def test_completion_offers_pids_after_a_comma():
    assert f"1,{os.getpid()}" in offers("-p", f"1,{os.getpid()}")


@pytest.mark.parametrize("sourced", [[COMPLETION], [LIBRARY, COMPLETION]], ids=["alone", "with-library"])
@pytest.mark.parametrize("typed, added", [
    ("rep", "ort "),
    ("--stall-c", "ycle "),
    ("--lock-probe f", "utex "),
    ("--runtime jvm,d", "otnet "),
    ("--min 1.5u", "s "),
    ("-n report --no", "-locks "),
    ("report --format=h", "tml "),
    ("report -q mon", "day\\ night.jsonl "),
    ("-o mon", "day\\ night.jsonl "),
    ("-q -- sha256s", "um "),
    ("list --dur", "")])
def test_tab_completes(stage, sourced, typed, added):
    (stage.directory / "monday night.jsonl").touch()
    assert after_tab(stage.directory, f"gcpausesnoop {typed}", sourced) == f"gcpausesnoop {typed}{added}"
