"""The page in use: its address, its table of processes, its gestures, and narrow windows."""
from datetime import timedelta

import pytest
from selenium.webdriver.common.keys import Keys

from harness.made_up import MS, ORIGIN, attach, lock, pause, record, report
from harness.process import wait_until

S = 1000 * MS
FOOT_OF_PAUSES_PX = 166
FILTER = ".processes input"
POD = {"workload": "shop/checkout", "pod_namespace": "shop", "container_name": "server"}
FLEET = [
    attach(pid=1, name="Bootstrap", workload="orders.service", unit="orders.service"),
    attach(pid=2, name="Bootstrap", workload="billing.service", unit="billing.service", collector="Serial"),
    attach(pid=3, name="app.jar", host="node-a", pod="checkout-5d8f-aaaaa", collector="ZGC", **POD),
    attach(pid=4, name="app.jar", host="node-b", pod="checkout-5d8f-bbbbb", collector="ZGC", **POD,
           container_id="c0ffee" + "0" * 58),
    pause(500, 40 * MS, pid=1), pause(600, 2 * MS, pid=3, host="node-a"),
    pause(700, MS, pid=4, host="node-b"),
    pause(1000, 9 * MS, pid=2, op="First"), pause(5000, 8 * MS, "blocked_io", pid=2, op="Second"),
    pause(9000, 7 * MS, pid=2, op="Third"), lock(3 * MS, pid=2),
    record("detach", 10000, pid=2, traced_ns=10 * S)]
ONE = [attach(), pause(1000, 100 * MS, op="First"), pause(5000, 90 * MS, "blocked_io", op="Second"),
       record("detach", 10000, traced_ns=10 * S)]


def pids(page, rows="tr"):
    return [int(text.split()[1]) for text in page.texts(f".ranking {rows} .who .note")]


def sort_by(page, heading):
    page.click(f".ranking th:nth-child({page.texts('.ranking th').index(heading) + 1}) button")


def filter_by(page, words):
    page.find(FILTER).send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, words)
    return pids(page)


def seconds_in_view(page):
    length, unit = page.text(".range").split()[:2]
    return float(length) * {"s": 1, "ms": 1e-3}[unit]


def view_of(page):
    return (page.texts(".processes h3, .process h2, .range, details[open] > summary"), pids(page),
            pids(page, ".chosen"), page.find(FILTER).get_property("value"))


def test_a_link_a_reload_and_back_keep_the_view(page):
    html = report("html", FLEET)
    page.open(html)

    def click_second():
        x = page.columns_coloured("--blocked_io")[0]
        page.drag(x, x, FOOT_OF_PAUSES_PX)

    views = [view_of(page)]
    for step in (lambda: sort_by(page, "Pauses"), lambda: sort_by(page, "Pauses"),
                 lambda: page.click(".ranking tbody tr:last-child"), lambda: page.find(FILTER).send_keys("v"),
                 lambda: page.drag(300, 900, FOOT_OF_PAUSES_PX), click_second,
                 lambda: page.click(".pause summary")):
        fragment = page.fragment()
        step()
        wait_until(lambda: page.fragment() != fragment, "the address has changed")
        assert view_of(page) not in views
        views.append(view_of(page))
    assert page.texts("details[open] .title") == ["Second", "Second"]
    link = page.fragment()

    page.reload()
    assert view_of(page) == views[-1]
    for earlier in reversed(views[:-1]):
        page.go(-1)
        assert view_of(page) == earlier
    page.go(len(views) - 1)
    assert view_of(page) == views[-1]
    page.open(html, fragment=link)
    assert view_of(page) == views[-1] and page.is_in_sight(".selection summary")


def test_a_run_of_zooming_is_one_step_for_back(page):
    page.open(report("html", ONE))
    zoom_in = page.find("[title='Zoom in']")
    page.driver.execute_script("for (let i = 0; i < 3; i++) arguments[0].click()", zoom_in)
    wait_until(lambda: "4375000" in page.fragment(), "the address has the last zoom")
    page.go(-1)
    assert seconds_in_view(page) == 10
    page.go(1)
    assert seconds_in_view(page) == 1.25


def test_an_address_that_names_nothing_is_ignored(page):
    html = report("html", FLEET)
    page.open(html)
    plain = view_of(page)
    page.open(html, fragment="#process=99&sort=__proto__&from=9&to=x&event=%3Cb%3E&open=%&order=1")
    assert view_of(page) == plain
    page.open(html, fragment="#process-1")  # as earlier versions wrote it
    assert pids(page, ".chosen") == [2]


def test_findings_rank_first_and_then_all_the_time_lost(page):
    waiter = {"tid": 9, "name": "worker", "stack": ["Search.buildIndex"]}
    page.open(report("html", [
        attach(pid=1), attach(pid=2, collector="ZGC"), attach(pid=3, collector="ZGC"), attach(pid=4),
        pause(100, 30 * MS, pid=1), pause(100, MS, pid=2), pause(100, MS // 10, pid=3), pause(100, MS, pid=4),
        record("alloc_stall", 200, pid=2, total_ns=50 * MS), lock(40 * MS, pid=4),
        record("stall", 300, pid=3, what="alloc_stall", elapsed_ns=S, waiter=waiter),
        record("alloc_stall", 300, pid=3, total_ns=2850 * MS, thread={"tid": 9, "name": "worker"}),
        *(record("detach", 4520, pid=pid, traced_ns=4520 * MS) for pid in (1, 2, 3, 4))]))
    assert pids(page) == [3, 2, 4, 1]
    assert page.texts(".ranking .flag") == ["allocation stalls", "alloc. stalls"]
    assert "waited for memory for 2.85 s" in page.text(".headline")
    page.expand_all()
    assert "Next: allocate less" in page.text(".finding") and "Search.buildIndex" in page.text(".finding")


@pytest.mark.parametrize("since_s, until_s, span, length", [
    (40, 60, "14:03:40 to 14:04:00", "20.0 s"), (40, None, "14:03:40 to 14:04:40", "60.0 s"),
    (None, 60, "14:03:00 to 14:04:00", "60.0 s")])
def test_a_window_of_time_is_all_that_the_page_claims(page, since_s, until_s, span, length):
    arguments = [word for flag, at in (("--since", since_s), ("--until", until_s)) if at
                 for word in (flag, (ORIGIN + timedelta(seconds=at)).isoformat())]
    page.open(report("html", [
        attach(), pause(1000, MS), record("cycle", 30_000, total_ns=40 * S), pause(50_000, 2 * MS),
        pause(90_000, MS), record("detach", 100_000, traced_ns=100 * S)], *arguments))
    assert f"2026-01-31 {span} UTC" in page.text("header")
    assert page.text(".range").startswith(f"{length} from 2026-01-31 {span[:8]}.000")
    assert f"Share of {length}" in page.text(".tiles")


def test_times_have_dates_when_the_page_spans_days(page):
    page.open(report("html", [attach(), pause(1000, MS), pause(86_401_000, 2 * MS)]))
    assert page.texts(".pause .time") == ["2026-02-01 14:03:01.000", "2026-01-31 14:03:01.000"]
    assert "at 2026-02-01 14:03:01.000" in page.text(".headline")


def test_a_process_is_named_by_its_workload_pod_container_and_unit(page):
    page.open(report("html", [
        *FLEET, attach(pid=5, workload="cache", container_name="cache", unit="box.service"),
        record("skip", pid=6, workload="old.service", reason="too old")]))
    assert page.texts(".ranking .link") == [
        "orders.service · Bootstrap", "billing.service · Bootstrap", "shop/checkout · app.jar",
        "shop/checkout · app.jar", "cache · Orders"]
    assert "orders.service" in page.text(".headline") and "old.service" in page.text(".notice")
    assert page.texts(".fleet .owner")[0] == "orders.service · Bootstrap on web-1"
    assert "pod shop/checkout-5d8f-aaaaa" in page.texts(".ranking td.who")[2]
    page.click(".ranking tbody tr:nth-child(4)")
    assert "pod shop/checkout-5d8f-bbbbb · container server" in page.text(".process h2")
    page.click(".ranking tbody tr:nth-child(5)")
    assert "container cache · box.service" in page.text(".process h2")


def test_the_filter_matches_every_word_and_moves_the_selection(page):
    page.open(report("html", FLEET))
    for words, matching in {"BOOT": [1, 2], "zgc": [3, 4], "node-b": [4], "zgc  node-a ": [3], "billing": [2],
                            "shop/checkout-5d8f-b": [4], "server": [3, 4], "c0ffee": [4]}.items():
        assert filter_by(page, words) == matching, words
        chosen, = pids(page, ".chosen")
        assert f"pid {chosen} " in page.text(".process h2") and page.text(".count") == f"{len(matching)} of 4"
    assert filter_by(page, "zgc billing") == [] and "No process matches" in page.text(".processes")
    assert page.text(".process") == ""
    page.click(".fleet .owner .link")
    assert (pids(page), pids(page, ".chosen")) == ([1, 2, 3, 4], [1])


def test_a_sort_says_what_it_is_and_reverses(page):
    def sort():
        direction = page.find("[aria-sort]").get_attribute("aria-sort")
        arrow = page.driver.execute_script(
            "return getComputedStyle(document.querySelector('[aria-sort] button'), '::after').content")
        return page.text(".processes h3"), page.text("[aria-sort]"), direction, arrow.strip('" '), pids(page)

    page.open(report("html", FLEET))
    assert sort() == ("Processes, worst first", "Rank", "ascending", "▲", [1, 2, 3, 4])
    sort_by(page, "Lock waits")
    title = "Processes, by lock waits"
    assert sort() == (f"{title}, highest first", "Lock waits", "descending", "▼", [2, 1, 3, 4])
    page.driver.switch_to.active_element.send_keys(Keys.ENTER)
    assert sort() == (f"{title}, lowest first", "Lock waits", "ascending", "▲", [1, 3, 4, 2])
    sort_by(page, "Process")
    assert sort() == ("Processes, by name, A to Z", "Process", "ascending", "▲", [2, 1, 3, 4])


def test_the_keyboard_follows_a_choice_and_the_chosen_row_stays_listed(page):
    page.open(report("html", [pause(1, (20 - pid) * MS, pid=pid, name=f"app-{pid}") for pid in range(1, 15)]))
    page.find(".processes .more").send_keys(Keys.ENTER)
    assert page.driver.switch_to.active_element.text == "app-11"
    page.driver.switch_to.active_element.send_keys(Keys.TAB)
    page.driver.switch_to.active_element.send_keys(Keys.ENTER)
    assert page.driver.switch_to.active_element == page.find(".process h2")
    assert page.is_in_sight(".process h2")
    page.reload()
    assert (pids(page), pids(page, ".chosen")) == ([*range(1, 11), 12], [12])


def test_rows_open_in_sight_and_stay_open_through_a_zoom(page):
    page.open(report("html", ONE))
    x = page.columns_coloured("--blocked_io")[0]
    page.drag(x, x, FOOT_OF_PAUSES_PX, block="end")
    assert page.is_in_sight(".selection .body") and page.is_in_sight(".plot")

    row = page.find(".pause details:last-child summary")
    page.driver.execute_script("arguments[0].scrollIntoView({block: 'end'})", row)
    row.click()
    wait_until(lambda: page.texts(".pause .body") and page.is_in_sight(".pause .body"), "it is in sight")
    page.find(".plot canvas").send_keys("+")
    assert page.texts(".pause .title") == page.texts(".pause details[open] .title") == ["Second"]


def test_spreading_fingers_zooms_in_and_one_finger_pans(page):
    page.open(report("html", ONE), width=375)
    page.touch([180, 220], [160, 240], [120, 280])
    assert seconds_in_view(page) == 2.5
    page.touch([120, 280], [140, 260], [160, 240])
    assert seconds_in_view(page) == 5
    before = page.text(".range")
    page.touch([250], [220], [200])
    assert seconds_in_view(page) == 5 and page.text(".range") > before

    page.open(report("html", ONE))
    page.pinch_touchpad(600, 2)
    assert seconds_in_view(page) == pytest.approx(5, rel=0.2)


def test_a_stall_is_listed_once_however_its_time_was_rounded(page):
    stalls = [record("stall", at_ms, what="lock", elapsed_ns=seconds * S)
              for at_ms, seconds in ((100, 1), (99.999, 2), (100, 4), (100.05, 3))]
    page.open(report("html", [attach(), *stalls]))
    assert page.texts(".stall .length") == ["≥ 4.00 s", "≥ 3.00 s"]


@pytest.mark.parametrize("width", [1280, 960, 800, 375, 320])
def test_nothing_is_cut_off_at_any_width(page, width):
    stem = "com.example.shop.fulfilment.warehouse.inventory.ReservationService"
    names = [stem + "East", stem + "West"]
    locks = [stem * 10 + "$ReadLock", stem * 10 + "$WriteLock"]
    thread = {"name": stem, "stack": [stem + ".reserve"]}
    phases = [{"name": "Evacuate Collection Set", "ns": S, "phases": [
        {"name": "Object Copy", "ns": S, "workers_ns": [123 * MS] * 4, "counts": {"Copied Bytes": 10**9}}]}]
    page.open(report("html", [
        *FLEET, attach(pid=8, name=names[0], pod=stem, **POD), attach(pid=9, name=names[1]),
        *(lock(MS, pid=8, lock_id=str(i), lock=name, taken_in=stem, waiter=thread, waiters=12, max_ns=MS)
          for i, name in enumerate(locks)),
        *(pause(1000 + i, 1000 << i, pid=8) for i in range(16)),
        pause(86_400_000, 2 * S, "slow_to_safepoint", pid=8, phases=phases)]), width=width)
    page.expand_all()
    assert page.misplaced_texts() == []
    assert all(name in page.text(".ranking") for name in names)
    assert "$ReadLock" in page.text(".process") and "$WriteLock" in page.text(".process")
    assert page.find(".sparkline").size["width"] > 100
