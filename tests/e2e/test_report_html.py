"""`report --format html`, as Chromium shows it."""
import json
import re

import pytest
from selenium.webdriver.common.keys import Keys

from harness import jdks
from harness.made_up import MS, attach, lock, pause, record, report
from harness.process import wait_until

MAX_PAGE_BYTES = 10**7
HOSTILE = "</script><!--<script><img src=x onerror=alert(1)>\u2028&amp;"
HOSTILE_AS_SHOWN = HOSTILE.replace("\u2028", "\\u2028")
# Where every pause is drawn, however short.
FOOT_OF_PAUSES_PX = 166
THREE_PAUSES = [attach(), pause(1000, 200 * MS, op="First"), pause(5000, 900 * MS, "blocked_io", op="Second"),
                pause(9000, 100 * MS, "cpu_throttled", op="Third"), record("detach", 10000, traced_ns=10**10)]


def data_of(html):
    return json.loads(re.search(r'id="data">(.*?)</script>', html)[1])


def test_a_real_pause_opens_to_its_explanation_phases_and_workers(stage, page):
    jvm = stage.jvm(jdks.SYSTEM, jdks.G1, flags=["-Xmn16m"])
    tracer = stage.trace(jvm)
    jvm.do("churn 40")
    tracer.wait_for("pause", kind="young")
    jvm.finish()
    tracer.finish()
    young = max(tracer.records("pause", kind="young"), key=lambda each: each["total_ns"])

    page.open(report("html", tracer.records()))
    assert f"Pauses {tracer.only('summary')['pauses']} " in page.text(".tiles")
    while page.texts(".pause .more:not([hidden])"):
        page.click(".pause .more")
    page.expand_all()
    row, = [text for text in page.texts(".pause details") if young["time"][11:-1] in text]
    assert young["why"]["text"] in row
    assert all(phase["name"] in row for phase in young["phases"])
    assert "Each worker" in row and "Object Copy" in row
    assert "GC Worker Total mean " in row and "Object Copy mean " in row
    depths = dict(page.driver.execute_script("""
        return [...document.querySelectorAll(".phases td:first-child")]
            .map(cell => [cell.textContent, Number(cell.style.getPropertyValue("--depth"))])"""))
    assert depths["Object Copy"] == depths["GC Worker Other"] == depths["GC Worker Total"] + 1
    assert depths["GC Worker End"] == depths["GC Worker Total"]
    by_phase, = [text for text in page.texts(".card") if text.startswith("Time by phase")]
    assert "mean time" in by_phase and "GC Worker Total" not in by_phase


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_pauses_are_drawn_where_they_happened_in_their_verdicts_colours(page, theme):
    page.open(report("html", THREE_PAUSES), theme)
    first, second, third = map(page.columns_coloured, ("--gc_work", "--blocked_io", "--cpu_throttled"))
    px_per_second = (third[0] - first[0]) / 8
    assert second[0] - first[0] == pytest.approx(4 * px_per_second, abs=2)
    assert len(second) == pytest.approx(0.9 * px_per_second, abs=3)
    assert page.columns_coloured("--page_faults") == []


def test_timeline_follows_a_change_of_theme(page):
    page.open(report("html", THREE_PAUSES))
    body = page.find("body")
    light = body.value_of_css_property("background-color")
    page.set_theme("dark")
    wait_until(lambda: body.value_of_css_property("background-color") != light, "it is dark")
    page.settle()
    assert page.columns_coloured("--blocked_io")


def test_dragging_zooms_and_the_lists_follow(page):
    page.open(report("html", THREE_PAUSES))
    assert page.texts(".pause .title") == ["Second", "First", "Third"]
    before = page.columns_coloured("--cpu_throttled")
    page.drag(before[0] - 20, before[-1] + 20, FOOT_OF_PAUSES_PX)
    assert len(page.columns_coloured("--cpu_throttled")) > 10 * len(before)
    assert page.texts(".pause .title") == ["Third"]
    page.find(".plot canvas").send_keys("0")
    assert page.columns_coloured("--cpu_throttled") == before


def test_keys_zoom_and_pan(page):
    page.open(report("html", THREE_PAUSES))
    page.find(".plot canvas").send_keys("+", Keys.ARROW_RIGHT)
    assert page.text(".range") == "5.00 s from 2026-01-31 14:03:03.750 UTC"
    assert page.texts(".pause .title") == ["Second"]


def test_clicking_a_pause_opens_it(page):
    page.open(report("html", THREE_PAUSES))
    x = page.columns_coloured("--gc_work")[3]
    page.drag(x, x, FOOT_OF_PAUSES_PX)
    assert page.text(".selection summary") == "200 ms 14:03:01.000 First gc_work"
    assert "Where the time went" in wait_until(lambda: page.text(".selection .body"), "it has opened")


def test_cycles_and_stalls_are_drawn_and_listed(page):
    page.open(report("html", [
        attach(), record("cycle", 0, total_ns=400 * MS, op="Major", outcome="done"),
        record("cycle", 100, total_ns=100 * MS, op="Minor", outcome="aborted"),
        record("alloc_stall", 150, total_ns=50 * MS, thread={"name": "hungry"}, why={"verdict": "gc_work"})]))
    major, minor, stall = map(page.columns_coloured, ("--cycle", "--aborted", "--gc_work"))
    assert set(stall) < set(minor) < set(major)
    assert page.texts(".cycle .title") == ["Major done", "Minor aborted"]
    assert page.texts(".alloc_stall .title") == ["hungry"]


def test_overview_ranks_processes_and_leads_to_each(page):
    page.open(report("html", [
        attach(), attach(host="web-2"), pause(1, 3 * MS), pause(2, 4 * MS, host="web-2"),
        pause(10, 4 * MS, host="web-2"), attach(repeated=True), pause(20, 2 * MS),
        record("detach", 30), attach(40, name="Reborn"), pause(50, 1 * MS, name="Reborn")]))
    assert page.texts(".ranking td.who, .ranking [data-heading=Stopped]") == [
        "Orders pid 7 on web-2 · G1", "8.00 ms", "Orders pid 7 on web-1 · G1", "5.00 ms",
        "Reborn pid 7 on web-1 · G1", "1.00 ms"]
    page.click(".ranking tbody tr:last-child")
    assert page.text(".process h2").startswith("Reborn")
    assert page.texts(".fleet .length") == ["4.00 ms", "4.00 ms", "3.00 ms", "2.00 ms", "1.00 ms"]
    assert "Stopped 14.0 ms" in page.text(".fleet .tiles") and "Pauses 5 " in page.text(".fleet .tiles")


def test_a_lock_opens_to_both_stacks(page):
    page.open(report("html", [attach(), lock(5 * MS, waiter={"name": "reader", "stack": ["Cache.get", "run"]},
                                             holder={"name": "loader", "stack": ["Cache.load"]})]))
    page.expand_all()
    assert page.texts(".thread") == ["Typical waiter reader Cache.get run",
                                     "Typical holder loader Cache.load"]


def test_what_was_not_seen_is_said(page):
    page.open(report("html", [
        attach(missing=[{"feature": "phases", "reason": "no symbols"}]), pause(1, MS),
        record("skip", pid=9, name="Old", reason="JDK 6 is too old"),
        record("lost", 2, what="pauses", count=12),
        record("lost", 3, what="output", count=34, pid=None, name=None)]))
    notices = page.text(".notice")
    for words in ("phases: no symbols", "Old (pid 9 on web-1): JDK 6 is too old", "12 pauses", "34 output"):
        assert words in notices
    assert page.columns_coloured("--alarm")


def test_a_pause_that_never_ended_leads_the_page(page):
    stalls = [record("stall", 100, what="pause", elapsed_ns=seconds * 10**9) for seconds in (1, 2, 4)]
    page.open(report("html", [attach(), pause(1, MS), *stalls]))
    assert "for ≥ 4.00 s" in page.text(".headline")
    assert "not seen to end" in page.text(".notice")
    assert page.texts(".stall .length") == ["≥ 4.00 s"]
    page.open(report("html", [attach(), *stalls, pause(100, 5 * 10**9)], "--min", "1m"))
    assert page.texts(".notice") == []
    assert "1 pause that --min" in page.text(".omissions")


def test_unknown_is_not_zero(page):
    page.open(report("html", [attach(runtime="native", collector=None), lock(MS)]))
    page.expand_all()
    assert "Stopped unknown" in page.text(".tiles") and "Pauses unknown" in page.text(".tiles")
    assert "longest unknown" in page.text("summary") and "Typical holder unknown" in page.texts(".thread")
    assert not re.search(r"NaN|undefined", page.text())


def test_a_recording_with_no_process_says_so(page):
    page.open(report("html", [record("start", schema=1, pid=None, name=None)]))
    assert page.texts(".notice") == ["The recording, or the part that was asked for, has no traced process."]


def test_hostile_names_stay_text(page):
    thread = {"name": HOSTILE, "stack": [HOSTILE], "blocked_in": HOSTILE, "path": HOSTILE}
    why = {"verdict": "__proto__", "text": HOSTILE, "parts_ns": {HOSTILE: MS}, "thread": thread}
    who = {"name": HOSTILE, "host": HOSTILE}
    html = report("html", [attach(**who), attach(), lock(MS, lock=HOSTILE, waiter=thread, **who),
                           pause(1, MS, op=HOSTILE, why=why, phases=[{"name": HOSTILE, "ns": MS}], **who)])
    assert (html.count("</script"), html.count("<!--"), html.count("\u2028")) == (2, 0, 0)
    page.open(html)
    page.expand_all()
    assert set(page.texts(".thread strong, .stack li, .why")) == {HOSTILE_AS_SHOWN}
    assert page.texts("img") == [] and len(page.texts("script")) == 2


def test_the_page_loads_nothing_and_may_not(page):
    html = report("html", THREE_PAUSES)
    assert not re.search(r"https?:|\bsrc=|\bhref=|url\(|@import", html)
    page.open(html)
    refused = page.driver.execute_async_script("""
        document.addEventListener("securitypolicyviolation", event => arguments[0](event.effectiveDirective));
        new Image().src = "beside-the-page.png";""")
    assert refused == "img-src"
    assert wait_until(page.errors, "the refusal is logged")


def test_many_pauses_are_binned_and_none_is_lost(page):
    lengths = [1000 + i * 7919 % 30011 * 100 for i in range(30000)]
    html = report("html", [attach(), *(pause(5 * i, ns) for i, ns in enumerate(lengths))])
    lane = data_of(html)["processes"][0]["lanes"]["pause"]
    drawn = sorted(mark[1] for mark in lane["marks"])
    assert drawn == sorted(lengths)[-20000:]
    assert sum(bin[3] for bin in lane["bins"]) == 10000
    assert sum(drawn) + sum(bin[4] for bin in lane["bins"]) == sum(lengths)
    page.open(html)
    assert "20,000 longest of 30,000 pauses" in page.text(".omissions")


def test_each_of_600_processes_keeps_its_timeline_and_worst_pause():
    pauses = (pause(i, 1000 + i * 7919 % 150001, pid=1 + i % 600, why=None) for i in range(90000))
    html = report("html", pauses)
    processes = data_of(html)["processes"]
    assert len(html) < MAX_PAGE_BYTES and len(processes) == 600
    for process in processes:
        lane = process["lanes"]["pause"]
        assert lane["bins"] and len(lane["marks"]) + sum(bin[3] for bin in lane["bins"]) == 150
        assert process["details"][0]["total_ns"] == process["summary"]["max_ns"]


def test_huge_names_and_thousands_of_processes_still_fit(page):
    def records(pid):
        text = f"{pid}" + "<é" * 400
        yield attach(pid=pid, name=text)
        if pid % 100 == 0:
            thread = {"name": text * 100, "stack": [text] * 60}
            yield pause(1, pid * MS, pid=pid, op=text, why={"verdict": text, "thread": thread})
            yield lock(MS, pid=pid, waiter=thread)
        yield record("detach", 9000, pid=pid)

    html = report("html", (each for pid in range(1, 4501) for each in records(pid)))
    assert len(html.encode()) < MAX_PAGE_BYTES
    page.open(html)
    assert "4,500 processes" in page.text("header") and "The page had room for" in page.text(".notice")
    assert "pid 4500 " in page.text(".process h2")
    page.click(".pause summary")
    assert "were cut here" in wait_until(lambda: page.text(".pause .body"), "it has opened")
    assert page.driver.execute_script("return document.body.scrollWidth <= innerWidth")
