"""A process without privileges cannot crash, hang, bloat or mislead the tracer, whatever it maps or says."""
import contextlib
import ctypes
import os
import random
import re
import shutil
import struct
from pathlib import Path

import pytest

from harness import jdks, oracle, scale, workloads
from harness.process import run
from harness.puppet import Puppet
from harness.stage import AS_NOBODY
from harness.terminal import Terminal

IN_OPEN = 0x20


@contextlib.contextmanager
def impostor(stage, host):
    program = shutil.copy(workloads.native("impostor"), stage.directory / "libjvm.so")
    with Puppet([*AS_NOBODY, program], inside=host) as process:
        process.wait_ready()
        yield process


def test_impostor_leaves_a_sound_recording(stage, host):
    recording = stage.new_path("recording")
    tracer = stage.trace_all(host, "-o", recording)
    with impostor(stage, host) as fake:
        assert tracer.wait_for("attach")["name"].startswith("evil\x1b")
        fake.do("pause 2000")
        tracer.wait_for("pause", nth=2000)
    oracle.assert_still_traces(stage, host, tracer)

    # No pause can have lasted for longer than the machine has been up.
    uptime_ns = float(Path("/proc/uptime").read_text().split()[0]) * 1e9
    assert all(0 <= pause["total_ns"] <= uptime_ns for pause in tracer.records("pause"))
    for format in ("text", "json", "html", "trace", "folded"):
        report = stage.tracer("report", "--format", format, recording)
        report.finish()
        assert report.stderr.lines == []


def test_impostor_does_not_reach_the_terminal(stage, host):
    with impostor(stage, host) as fake, Terminal() as terminal:
        tracer = stage.tracer("-v", "--phases", "-p", host.pid_of(fake), inside=host, env={"NO_COLOR": "1"},
                              stdout=terminal.descriptor)
        assert terminal.screen.find(lambda line: "attached" in line)
        fake.do("pause 200")
        fake.finish()
        tracer.finish()
    assert "\\x1b[31m" in terminal.screen.text
    assert re.findall(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", terminal.screen.text + tracer.stderr.text) == []


def falsify_tables(jvm, offset_for):
    """Sets the offsets that `offset_for(type, field)` gives. HotSpot only exports them, so it is unharmed."""
    libjvm = jvm.jdk.libjvm.resolve()
    base = next(int(line.split("-")[0], 16) for line in Path(f"/proc/{jvm.pid}/maps").open()
                if line.endswith(f"{libjvm}\n"))
    exported = {name: base + int(address, 16) for address, name in re.findall(
        r"^(\w+) \w (gHotSpotVMStruct\w+)", run("nm", "--dynamic", libjvm), re.MULTILINE)}
    with open(f"/proc/{jvm.pid}/mem", "r+b", buffering=0) as memory:
        def word(address):
            return struct.unpack("Q", os.pread(memory.fileno(), 8, address))[0]

        def name(address):
            return os.pread(memory.fileno(), 64, word(address)).partition(b"\0")[0].decode()

        entry = word(exported["gHotSpotVMStructs"])
        type_at, name_at, offset_at, address_at, stride = (
            word(exported[f"gHotSpotVMStructEntry{part}"])
            for part in ("TypeNameOffset", "FieldNameOffset", "OffsetOffset", "AddressOffset", "ArrayStride"))
        while word(entry + name_at):
            if (offset := offset_for(name(entry + type_at), name(entry + name_at))) is not None:
                os.pwrite(memory.fileno(), struct.pack("Q", offset), entry + offset_at)
                os.pwrite(memory.fileno(), struct.pack("Q", entry), entry + address_at)
            entry += stride


def scramble_tables(jvm, dice):
    def offset_for(type, field):
        if dice.random() < 0.15 and field != "_collectedHeap":  # Without that, it would only be skipped.
            return dice.choice([0, 8, dice.randrange(512), 1 << 31, (1 << 64) - 8])

    falsify_tables(jvm, offset_for)


def test_hung_lock_whose_class_has_no_readable_name_keeps_its_threads(stage):
    jvm = stage.contender()
    falsify_tables(jvm, lambda type, field: 0 if (type, field) == ("Klass", "_name") else None)
    jvm.do("sleep orders 3 monitor 600000000")
    stall = stage.trace(jvm, "--stall", "100ms").wait_for("stall", nth=2, what="lock")
    assert "lock" not in stall and "holder" in stall
    assert sum(thread.get("count", 1) for thread in stall["threads"]) == 3


@pytest.mark.parametrize("seed", range(scale.size(3, 40)))
def test_real_jvm_with_absurd_tables(stage, host, seed):
    jvm = stage.contender(collector=[jdks.G1, jdks.ZGC, jdks.SERIAL][seed % 3], inside=host)
    scramble_tables(jvm, random.Random(seed))
    jvm.do("sleep orders 4 reentrant 3000", "sleep prices 4 monitor 3000")
    tracer = stage.trace_all(host, "--stall", "1ms", "-i", "200ms")
    tracer.wait_for("attach")
    jvm.do("churn 200", "gc 2")
    tracer.wait_for("pause", nth=2)
    tracer.wait_for("interval", nth=3)
    jvm.do("stop orders", "stop prices")
    jvm.finish()
    oracle.assert_still_traces(stage, host, tracer)


@contextlib.contextmanager
def watching_opens(path):
    """Yields a function that says whether anyone has opened the file since."""
    libc = ctypes.CDLL(None)
    with open(libc.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as events:
        assert libc.inotify_add_watch(events.fileno(), bytes(path), IN_OPEN) >= 0
        yield lambda: bool(events.read(4096))


@pytest.mark.parametrize("way", ["its own file", "absolute link", "relative link", "magic link", "dots"])
def test_debuglink_cannot_lead_out_of_the_root(stage, host, way):
    """The first case shows that the tracer does follow such a link, as far as the process itself could."""
    secret = stage.directory / "private" / "secret"
    secret.parent.mkdir()
    secret.write_text("for root's eyes")
    library, link = stage.directory / "libjvm.so", stage.directory / "libjvm.debug"
    name = "../" * 8 + str(secret) if way == "dots" else link.name
    section = stage.new_path("debuglink")
    section.write_bytes(name.encode().ljust(len(name) // 4 * 4 + 8, b"\0"))
    run("objcopy", "--remove-section=.gnu_debuglink", f"--add-section=.gnu_debuglink={section}", "/bin/cat",
        library)
    link.symlink_to({"relative link": "../" * 8 + str(secret), "magic link": f"/proc/1/root{secret}"}.get(
        way, secret))
    hide = "true" if way == "its own file" else f"mount -t tmpfs tmpfs {secret.parent}"
    stage.mapper(library, wrapper=["unshare", "--mount", "sh", "-c", f'{hide}; exec "$@"', "sh", *AS_NOBODY],
                 inside=host)

    with watching_opens(secret) as was_opened:
        listing = stage.tracer("list", "--json", inside=host)
        listing.finish()
        listing.only("skip")
        assert was_opened() == (way == "its own file")


def test_crowd_of_large_fakes_is_skipped(stage, host):
    """The `scale` benchmark has the memory that this takes."""
    scale.map_large_fakes(stage, host, 8)
    tracer = stage.trace_all(host)
    tracer.wait_for("skip", nth=8)
    oracle.assert_still_traces(stage, host, tracer)
