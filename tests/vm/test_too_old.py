"""On Debian's Linux 5.10, the tracer names what that kernel lacks, and nothing that it has."""
import re

from harness.tracer import Tracer

# Linux 5.11 to 5.15 added these. The ring buffer and task iterators came with 5.8.
ADDED_LATER = {"BPF task storage", "BPF atomics", "bpf_get_current_task_btf", "bpf_task_storage_get",
               "bpf_get_attach_cookie", "bpf_task_pt_regs"}


def test_message_names_what_is_lacking():
    with Tracer() as tracer:
        assert tracer.wait() == 1 and tracer.stdout.lines == []
        (message,) = tracer.stderr.lines
    lacking = re.match(r"gcpausesnoop: this kernel lacks (.*);", message)
    assert lacking and set(lacking[1].split(", ")) == ADDED_LATER, message
