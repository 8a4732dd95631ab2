"""Every program loads, and a kernel or a set of capabilities that will not do is told what it lacks."""
import re
import sys
from pathlib import Path

import pytest

from harness import jdks, paths

BTF = Path("/sys/kernel/btf/vmlinux")
OLD_KERNELS_PROGRAMS = 2
WITHOUT_BPF_CALL = """
import errno, os, seccomp, sys
rules = seccomp.SyscallFilter(seccomp.ALLOW)
rules.add_rule(seccomp.ERRNO(errno.ENOSYS), "bpf")
rules.load()
os.execv(sys.argv[1], sys.argv[1:])
"""


def without(*capabilities):
    return ["setpriv", "--bounding-set", ",".join(f"-{name}" for name in capabilities)]


def failure_of(tracer):
    assert tracer.wait() == 1, tracer
    (message,) = tracer.stderr.lines
    return message


def skip_reason(stage, process, wrapper):
    tracer = stage.tracer("list", "--json", "-p", process.pid, wrapper=wrapper)
    tracer.wait()
    return tracer.only("skip")["reason"]


def loaded_programs(tracer):
    descriptors = [path.read_text() for path in Path(f"/proc/{tracer.pid}/fdinfo").iterdir()
                   if is_program(Path(f"/proc/{tracer.pid}/fd", path.name))]
    return {re.search(r"prog_id:\s*(\d+)", text)[1] for text in descriptors}


def is_program(descriptor):
    try:
        return descriptor.readlink().name == "anon_inode:bpf-prog"
    except FileNotFoundError:
        return False


# The verifier follows only the paths that the settings leave, so each choice of them is another proof.
@pytest.mark.parametrize("arguments, left_out", [("--lock-probe=futex", 1), ("--lock-probe=sched", 3),
                                                 ("--no-locks", 3), ("--light", 2)])
def test_every_program_loads(stage, arguments, left_out):
    source = "".join(path.read_text() for path in (paths.ROOT / "bpf").rglob("*.bpf.c"))
    tracer = stage.trace(stage.process(["cat"]), "-v", arguments)
    left_out += OLD_KERNELS_PROGRAMS * ("for current kernels" in tracer.stderr.text)
    assert len(loaded_programs(tracer)) == len(re.findall(r"^SEC\(", source, re.MULTILINE)) - left_out
    tracer.interrupt()


@pytest.mark.parametrize("type_name, lacking", [("btf_trace_task_rename", "task_rename tracepoints"),
                                                ("bpf_iter_task", "task iterators")])
def test_hook_that_the_kernels_btf_lacks_is_named(stage, host, type_name, lacking):
    edited, name = stage.new_path("btf"), f"\0{type_name}\0".encode()
    edited.write_bytes(BTF.read_bytes().replace(name, name.upper()))
    host.run("mount", "--bind", edited, BTF)
    assert f"this kernel lacks {lacking};" in failure_of(stage.tracer(inside=host))


def test_kernel_without_the_bpf_call(stage, host):
    tracer = stage.tracer(inside=host, wrapper=[sys.executable, "-c", WITHOUT_BPF_CALL])
    assert "CONFIG_BPF_SYSCALL" in failure_of(tracer)


def test_kernel_without_uprobe_events(stage, host):
    host.run("mount", "-t", "tmpfs", "tmpfs", "/sys/bus/event_source/devices")
    stage.jvm(inside=host)
    tracer = stage.trace_all(host, env={"GCPAUSESNOOP_NO_UPROBE_MULTI": "1"})
    assert "CONFIG_UPROBE_EVENTS" in tracer.wait_for("skip")["reason"]


@pytest.mark.parametrize("capability", ["bpf", "perfmon"])
def test_missing_privilege_is_not_blamed_on_the_kernel(stage, host, capability):
    message = failure_of(stage.tracer(inside=host, wrapper=without(capability, "sys_admin")))
    assert f"CAP_{capability.upper()}" in message and "lacks" not in message


def test_paranoid_kernel_asks_for_sys_admin(stage, host):
    if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2:
        pytest.skip("kernel.perf_event_paranoid is not above 2, as it is in the guest of make test-vm")
    message = failure_of(stage.tracer(inside=host, wrapper=without("sys_admin")))
    assert "CAP_SYS_ADMIN" in message and "perf_event_paranoid" in message


def test_memory_of_another_user_asks_for_dac_read_search(stage):
    process = stage.process([*stage.as_nobody()["wrapper"], "sh", "-c", "echo ready; read line"])
    process.expect(lambda line: line == "ready", "start")
    assert "CAP_DAC_READ_SEARCH" in skip_reason(stage, process, without("dac_read_search", "dac_override"))


def test_mapped_library_asks_for_checkpoint_restore(stage):
    reason = skip_reason(stage, stage.mapper(jdks.SYSTEM.libjvm), without("checkpoint_restore", "sys_admin"))
    assert "CAP_CHECKPOINT_RESTORE" in reason
