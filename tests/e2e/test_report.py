"""`report` replays a recording into the summary that the live run printed."""
import json
import re

import pytest

from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.stage import Stage
from harness.why import VERDICTS

LAST_PAUSES = re.compile(r'( vm |"type":"pause").*ThreadDump')


def summary_in(tracer):
    return tracer.stdout.text[tracer.stdout.text.index("Summary of"):]


def report(stage, lines, **options):
    recording = stage.new_path("recording")
    recording.write_text("".join(f"{line}\n" for line in lines))
    tracer = stage.tracer("report", "--details", recording, **options)
    tracer.finish()
    return summary_in(tracer)


def without_time_traced(summary):
    """Two tracers never attach at the same instant, so their time traced differs, and shares of it.

    Each also times the verdicts' parts by its own probes, and those go into the figures of findings.
    """
    summary = re.sub(r"(?m)^(  [A-Z][A-Z /]+) at .*(\n    .*)*", r"\1", summary)
    lines = [re.sub(r"\S+ from [\d:.]+,|\S+%", "", line).split() for line in summary.splitlines()]
    return [words for words in lines if not (words and words[0] in VERDICTS)]


def each_process(text):
    """A live trace prints a summary when its process exits, and a report prints them worst first."""
    return sorted(without_time_traced(summary) for summary in re.findall(r"(?s)Summary of.*?Detached", text))


@pytest.fixture(scope="module")
def live():
    """A JSON tracer and a text tracer that watched the same pauses of two JVMs."""
    with Stage() as stage:
        jvms = [stage.jvm(flags=NO_PERIODIC_SAFEPOINTS, main=["-jar", stage.jar(name)])
                for name in ("orders.jar", "billing.jar")]
        pids = ",".join(str(jvm.pid) for jvm in jvms)
        # Without locks, because two tracers time a wait differently and catch different stacks.
        as_json, as_text = (stage.tracer(*form, "--no-locks", "-p", pids)
                            for form in (["--json"], ["--details"]))
        as_json.wait_for("attach", nth=2)
        as_text.expect(lambda line: ".jar" in line, "line about each JVM", nth=2)
        for jvm in jvms:
            jvm.do("safepoints 200", "churn 100", "gc 3", "dump 30")
        for tracer in (as_json, as_text):  # Or one JVM's last pauses could follow the other's summary.
            tracer.expect(LAST_PAUSES.search, "last pause", nth=30 * len(jvms))
        for jvm in jvms:
            jvm.finish()
            as_json.wait_for("detach", pid=jvm.pid)
            as_text.expect(lambda line: line.startswith(f"Summary of {jvm.pid} "), "summary")
        as_json.finish()
        as_text.finish()
        return as_json, as_text


def test_replay_prints_the_live_summary(stage, live):
    as_json, as_text = live
    replayed = report(stage, as_json.stdout.lines)
    assert replayed.count("Summary of") == 2
    assert each_process(replayed) == each_process(summary_in(as_text))


def test_summary_is_rebuilt_from_the_pauses_alone(stage, live):
    lines = live[0].stdout.lines
    without_summaries = [line for line in lines if json.loads(line)["type"] != "summary"]
    assert len(without_summaries) == len(lines) - 2
    assert report(stage, without_summaries) == report(stage, lines)


def test_unknown_types_and_fields_are_ignored(stage, live):
    lines = live[0].stdout.lines
    newer = [json.dumps({**json.loads(line), "novelty": {"a": [1]}}) for line in lines]
    newer.insert(3, json.dumps({**json.loads(lines[1]), "type": "novelty"}))
    assert report(stage, newer) == report(stage, lines)


def test_dash_is_standard_input(stage, live):
    lines = live[0].stdout.lines
    tracer = stage.tracer("report", "--details", "-")
    tracer.send("\n".join(lines))
    tracer.finish()
    assert summary_in(tracer) == report(stage, lines)


def test_needs_no_privileges(stage, live):
    lines = live[0].stdout.lines
    assert report(stage, lines, **stage.as_nobody()) == report(stage, lines)
