"""A mistake gets one line that names the cause, and the right exit status."""
import re
from pathlib import Path

import pytest

FAILURE = 1
WRONG_USAGE = 2


def assert_fails(tracer, status, mentioning):
    assert tracer.wait() == status, tracer
    assert tracer.stdout.lines == []
    (message,) = tracer.stderr.lines
    assert message.startswith("gcpausesnoop: ")
    assert mentioning in message


@pytest.mark.parametrize("arguments, mentioning", [
    ("--no-such-option", "--no-such-option"),
    ("no-such-command", "no-such-command"),
    ("-p", "-p"),
    ("-p twelve", "twelve"),
    ("-p 12x", "12x"),
    ("-p -5", "-5"),
    ("-p 0", "0"),
    ("-p 4294967297", "4294967297"),
    ("-d soon", "soon"),
    ("-d 5days", "5days"),
    ("-d -1s", "-1s"),
    ("-d nan", "nan"),
    ("-d 99999999999999999999h", "99999999999999999999h"),
    ("-i 0", "0"),
    ("--min 5", "unit"),
    ("-n (orders", "(orders"),
    ("report", "report"),
    ("--listen http", "http"),
    ("--listen 65536", "65536"),
    ("--listen example.org:9747", "example.org"),
    ("-o -", "--json"),
    ("--append", "-o"),
    ("report --format pdf x", "pdf"),
    ("report --since soon x", "is not a time"),
    ("report --at 01/02/2026 x", "ambiguous"),
    ("report --at 2026-01-02 --since 2026-01-01 x", "--at"),
    ("diff x", "BEFORE and AFTER"),
    ("top --json", "does not apply"),
    ("report --since 2026-01-02T00:00:00Z --until 2026-01-01T00:00:00Z x", "later"),
])
def test_wrong_usage(stage, host, arguments, mentioning):
    assert_fails(stage.tracer(*arguments.split(), inside=host), WRONG_USAGE, mentioning)


def test_no_such_pid(stage, host):
    assert_fails(stage.tracer("-p", 31999, inside=host), FAILURE, "31999")


def test_no_such_cgroup(stage, host):
    assert_fails(stage.tracer("-c", "/no/such/cgroup", inside=host), FAILURE, "/no/such/cgroup")


def test_not_root(stage, host):
    assert_fails(stage.tracer(inside=host, **stage.as_nobody()), FAILURE, "sudo")


def test_kernel_without_btf(stage, host):
    for directory in ("/sys/kernel/btf", "/boot", "/lib/modules", "/usr/lib/debug"):  # Where libbpf looks.
        if Path(directory).exists():
            host.run("mount", "-t", "tmpfs", "tmpfs", directory)
    assert_fails(stage.tracer(inside=host), FAILURE, "BTF")


def test_no_such_recording(stage):
    assert_fails(stage.tracer("report", stage.directory / "absent.jsonl"), FAILURE, "absent.jsonl")


def test_full_disk_is_a_failure(stage):
    with open("/dev/full", "w") as full:
        tracer = stage.tracer("--json", "-p", stage.process(["cat"]).pid, stdout=full.fileno())
    assert_fails(tracer, FAILURE, "No space left")


@pytest.mark.parametrize("option", ["-h", "--help"])
def test_help_names_every_option_and_ends_with_examples(stage, option):
    tracer = stage.tracer(option, **stage.as_nobody())
    tracer.finish()
    reference, examples = re.split(r"^examples:?$", tracer.stdout.text, flags=re.IGNORECASE | re.MULTILINE)
    for word in "list report --pid --cgroup --name --duration --interval --min --json --quiet".split():
        assert word in reference
    assert "gcpausesnoop" in examples


@pytest.mark.parametrize("option", ["-V", "--version"])
def test_version_is_the_one_in_the_start_record(stage, host, option):
    version = stage.trace_all(host).only("start")["version"]
    tracer = stage.tracer(option)
    tracer.finish()
    assert tracer.stdout.lines[0].split()[:2] == ["gcpausesnoop", version]
