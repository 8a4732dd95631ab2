"""A thread that faults on a slow mapped file holds everyone up."""
import re

import pytest

from harness import slow_files, why

pytestmark = [pytest.mark.fuse, pytest.mark.parametrize("jdk", why.JDKS)]

MAPPED_PAGES, PAGES_PER_READ, DELAY_MS = 1024, 8, 40


def jvm_with_slow_mapping(stage, jdk):
    files = slow_files.SlowFiles(stage, {"index.db": bytes(MAPPED_PAGES * slow_files.PAGE_BYTES)}, DELAY_MS)
    jvm = stage.jvm(jdk, inside=files.namespace)
    jvm.do(f"map {MAPPED_PAGES} {files.path}/index.db")
    return jvm, files


def test_major_faults_are_counted_with_their_file(stage, jdk):
    jvm, files = jvm_with_slow_mapping(stage, jdk)
    tracer = stage.trace(jvm)
    pause = why.first_that(lambda pause: why.had_the_cpu(pause) and pause["ttsp_ns"] > 5 * DELAY_MS * 1e6,
                           lambda: why.next_pause(tracer, jvm, f"read {PAGES_PER_READ}", kind="full"))

    reason = why.assert_verdict(pause, "page_faults", at_least=0.6)
    assert reason["thread"]["name"] == why.READER
    assert f"{files.path}/index.db" in reason["text"]
    assert "index.db" in why.assert_finding(tracer, "page_faults", [why.READER], "fast storage")["text"]
    count = re.search(r"(\d+) major", reason["text"])
    assert count and PAGES_PER_READ // 2 <= int(count[1]) <= PAGES_PER_READ, reason["text"]


def test_stall_names_the_thread_and_the_file(stage, jdk):
    jvm, files = jvm_with_slow_mapping(stage, jdk)
    tracer = stage.trace(jvm, *why.STALL)
    with files.dead():
        jvm.begin("read 1")
        stall = why.wait_for_stall(tracer, "pause", elapsed_ns=4 * why.STALL_NS)
    pause = tracer.wait_for("pause", kind="full")

    for reason in (stall["why"], why.assert_verdict(pause, "page_faults")):
        assert (reason["verdict"], reason["thread"]["name"]) == ("page_faults", why.READER)
        assert f"{files.path}/index.db" in reason["text"]
