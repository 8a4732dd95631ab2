"""A real Prometheus, with our rules and the dashboard's queries, over three tracers that stand for hosts."""
import re
import time
from dataclasses import dataclass

import pytest
import yaml

from harness import deployment, gc_log, gc_run, jdks, oracle, prometheus, why
from harness.jvm import NO_PERIODIC_SAFEPOINTS
from harness.metrics import LISTEN, PREFIX, Endpoint
from harness.process import run, wait_until
from harness.prometheus import RULES, Prometheus
from harness.stage import Stage

RULE_TESTS = deployment.DIRECTORY / "rules.test.yml"
HOSTS = ("ash", "birch", "cedar")
# Nothing that a test does here can be sure to make these other than 0.
MAY_BE_FLAT = {"Lost events", "Concurrent collections in progress", "Waiting for a pool or queue",
               "Held back by the CPU quota"}


@dataclass
class Fleet:
    stage: Stage
    hosts: dict
    endpoints: dict
    server: Prometheus

    def adopt(self, host, jvm):
        """Waits until Prometheus has the JVM's counters at their start, so that rates see what follows."""
        pid = self.hosts[host].pid_of(jvm)
        self.server.wait_for(f'{PREFIX}target_info{{instance="{host}", pid="{pid}"}}')
        return jvm

    def jvm(self, host, name, collector=jdks.SERIAL, **options):
        main = ["-jar", self.stage.jar(name)]
        return self.adopt(host, self.stage.jvm(collector=collector, main=main, inside=self.hosts[host],
                                               log=None, **options))


@pytest.fixture(scope="module")
def shared_fleet():
    """Prometheus takes five seconds to find its targets, so the tests share one."""
    with Stage() as stage:
        hosts = {name: stage.namespace() for name in HOSTS}
        endpoints = {name: Endpoint(stage.trace_all(host, *LISTEN, "-q", "-i", "500ms"))
                     for name, host in hosts.items()}
        yield Fleet(stage, hosts, endpoints, Prometheus(stage, endpoints))


@pytest.fixture
def fleet(shared_fleet, stage):
    """What a test starts in it ends with that test."""
    return Fleet(stage, shared_fleet.hosts, shared_fleet.endpoints, shared_fleet.server)


def rules(kind):
    return [rule for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"]
            if kind in rule]


def value_of(series):
    return float(series["value"][1])


def test_rules_pass_promtool():
    run("promtool", "check", "rules", "--lint-fatal", RULES)
    run("promtool", "test", "rules", RULE_TESTS)


def test_each_alert_has_a_case_that_fires_and_one_that_does_not():
    cases = {(case["alertname"], "exp_alerts" in case)
             for test in yaml.safe_load(RULE_TESTS.read_text())["tests"]
             for case in test.get("alert_rule_test", [])}
    assert cases == {(rule["alert"], fires) for rule in rules("alert") for fires in (True, False)}


def test_fleet_wide_count_equals_the_logs(fleet):
    placement = [("ash", "shop.jar"), ("ash", "shop.jar"), ("birch", "shop.jar"), ("cedar", "shop.jar"),
                 ("cedar", "mail.jar")]
    jars = {name: fleet.stage.jar(name) for name in ("shop.jar", "mail.jar")}
    jvms = [fleet.stage.jvm(main=["-jar", jars[name]], flags=[*NO_PERIODIC_SAFEPOINTS, "-Xint"],
                            inside=fleet.hosts[host]) for host, name in placement]
    for (host, _), jvm in zip(placement, jvms):
        fleet.adopt(host, jvm)
    logged = {name: [] for name in jars}
    for number, ((_, name), jvm) in enumerate(zip(placement, jvms), 1):
        jvm.do(oracle.MARK, f"dump {10 * number}", f"gc {number}", "churn 60")
        jvm.finish()
        logged[name] += oracle.since_mark(jvm.logged_safepoints())

    for name, log in logged.items():
        count, seconds = (f'sum({PREFIX}pause_seconds_{part}{{process_name="{name}"}})'
                          for part in ("count", "sum"))
        assert value_of(fleet.server.wait_for(f"{count} >= {len(log)}")[0]) == len(log)
        total_ns = sum(safepoint.total_ns for safepoint in log)
        assert value_of(fleet.server.query(seconds)[0]) == pytest.approx(total_ns / 1e9)
        fleet.server.wait_for(f'0 < service:{PREFIX}stopped:ratio_rate1m{{process_name="{name}"}} <= 1')


def test_blocked_log_alerts_while_it_lasts(fleet):
    log = fleet.stage.blocked_log()
    jvm = fleet.jvm("birch", "ledger.jar", flags=why.gc_log_flags(jdks.SYSTEM, log.path))
    firing = 'ALERTS{alertname="PauseInProgress", alertstate="firing"}'
    fleet.server.wait_for(f"absent({firing})")
    log.block()
    jvm.begin("gc 1")
    alert, = fleet.server.wait_for(firing)
    assert (alert["metric"]["instance"], alert["metric"]["process_name"]) == ("birch", "ledger.jar")
    assert "container_id" not in alert["metric"]
    fleet.server.wait_for(f'service:{PREFIX}stopped:ratio_rate1m{{process_name="ledger.jar"}} > 0.05')
    assert not jvm.is_done()

    wait_until(lambda: log.unblock() or jvm.is_done(), "the JVM has caught up")
    fleet.server.wait_for(f"absent({firing})")
    table = next(panel for panel in prometheus.dashboard()["panels"] if panel["title"] == "Why")
    query = prometheus.interpolate(table["targets"][0]["expr"], instance="birch", service="ledger.jar")
    row, = fleet.server.wait_for(f"topk(1, {query}) > 4")
    assert row["metric"] == {"process_name": "ledger.jar", "verdict": "blocked_io"}


def cause_trouble_of_every_kind(fleet):
    stage = fleet.stage
    logger = stage.contender(inside=fleet.hosts["cedar"])
    logger.do("open jul")
    fleet.adopt("cedar", logger).do("log writer 3")

    # A degenerated collection is a failure, and threads wait for memory through it.
    source = jdks.SYSTEM, jdks.SHENANDOAH, stage.new_path("gc-log")
    flooded = fleet.jvm("ash", "flooded.jar", jdks.SHENANDOAH,
                        flags=[*gc_log.flags(*source), *gc_run.tuning(*source[:2])])
    flooded.do("retain 60")
    wait_until(lambda: flooded.do("flood 60") and "degenerated" in gc_log.read(*source).events(),
               "a collection degenerates")

    log = stage.blocked_log()
    hung = fleet.jvm("birch", "hung.jar", flags=why.gc_log_flags(jdks.SYSTEM, log.path))
    promotion = f'increase({PREFIX}promoted_bytes_total{{process_name="hung.jar"}}[1m]) > 0'
    wait_until(lambda: hung.do("churn 100") and (log.unblock() or fleet.server.query(promotion)), promotion)
    log.block()
    hung.begin("gc 1")


def test_every_dashboard_query_and_rule_returns_data(fleet):
    began = time.time()
    cause_trouble_of_every_kind(fleet)
    server, dashboard = fleet.server, prometheus.dashboard()
    targets = [(panel, target) for panel in dashboard["panels"] for target in panel.get("targets", [])]
    assert len(targets) >= len([panel for panel in dashboard["panels"] if panel["type"] != "row"]) > 0
    for panel, target in targets:
        floor = ">= 0" if panel["title"] in MAY_BE_FLAT else "> 0"
        query = f"({prometheus.interpolate(target['expr'])}) {floor}"
        shown = wait_until(lambda: server.query(query, since=None if target.get("instant") else began),
                           f"{panel['title']} shows something", every_s=0.1)
        legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        assert legend <= shown[0]["metric"].keys() | {"workload"}  # Which may be empty.
        if "$service" in target["expr"]:
            assert server.query(prometheus.interpolate(target["expr"], workload="another.service")) == []
        assert server.query(prometheus.interpolate(target["expr"], instance="elsewhere")) == []

    choices = {}
    for variable in dashboard["templating"]["list"][1:]:
        selector, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        choices[variable["name"]] = {series["metric"].get(label)
                                     for series in server.query(prometheus.interpolate(selector))}
    assert choices["instance"] == set(HOSTS) and "hung.jar" in choices["service"]

    for rule in rules("record"):
        assert not any("container_id" in series["metric"] for series in server.wait_for(rule["record"]))
    # An alert on a misspelt metric would pass its own test, and never fire.
    for name in set(re.findall(rf"(?<!:){PREFIX}\w+", RULES.read_text())):
        assert server.query(name), name

    for endpoint in fleet.endpoints.values():
        promtool = fleet.stage.process(["promtool", "check", "metrics"])
        promtool.send(endpoint.scrape().text)
        promtool.finish()
