"""The package's unit under real systemd, beside two Tomcats. Later tests go on from the earlier ones."""
import gzip
import re
import shutil
from pathlib import Path

import pytest

import server
from harness import deployment, jdks, paths
from harness.process import Process, run, wait_until
from server import journal, write

pytestmark = server.only_in_guest

ADDRESS = "127.0.0.1:9747"
BOOTSTRAP = "org.apache.catalina.startup.Bootstrap"
RECORDING = deployment.LOGS / "pauses.jsonl.gz"
COLLECTIONS = {"billing.service": 1, "orders.service": 2}
SERVER_XML = """<Server port="-1"><Service name="Catalina"><Connector address="127.0.0.1" port="{port}"/>
<Engine name="Catalina" defaultHost="localhost"><Host name="localhost"/></Engine></Service></Server>"""


def start_tomcat(unit, port, jdk):
    base = Path("/srv", unit)
    write(base / "conf/server.xml", SERVER_XML.format(port=port))
    write(base / "conf/catalina.properties", 'common.loader="${catalina.home}/lib/*.jar"\n')
    run("chown", "-R", "nobody", base)
    write(f"/etc/systemd/system/{unit}", f"""[Service]
User=nobody
Environment=CATALINA_BASE={base} JAVA_HOME={jdk.home} "JAVA_OPTS={' '.join(server.QUICK_JVM)}"
ExecStart=/usr/share/tomcat10/bin/catalina.sh run
""")
    run("systemctl", "start", unit)


def with_debug_file(jdk):
    """Its symbols are in a file that can be found only through the process's own root."""
    debug = jdk.libjvm.with_suffix(".debug")
    run("objcopy", "--only-keep-debug", jdk.libjvm, debug)
    run("objcopy", "--strip-all", "--remove-section=.gnu_debuglink", "--remove-section=.note.gnu.build-id",
        jdk.libjvm)
    run("objcopy", f"--add-gnu-debuglink={debug}", jdk.libjvm)
    return jdk


def main_pid(unit):
    return run("systemctl", "show", "--property=MainPID", "--value", unit)


def wait_until_traced(unit):
    server.wait_for_total(ADDRESS, 1, "target_info", workload=unit, pid=main_pid(unit), state="traced")


def collect(unit, expected):
    run(jdks.SYSTEM.home / "bin/jcmd", main_pid(unit), "GC.run")
    return server.wait_for_total(ADDRESS, expected, "pause_seconds_count", workload=unit, kind="full")


@pytest.fixture(scope="module", autouse=True)
def deployed():
    """As the manual says to on Debian 12. One Tomcat starts before the tracer, and one after."""
    start_tomcat("billing.service", 8081, with_debug_file(jdks.SYSTEM.with_own_libjvm(Path("/srv/jdk"))))
    run("dpkg", "--no-triggers", "--install", *(paths.BUILD / "deploy").glob("*.deb"))
    run("install", "-D", "-m", "644", "-t", "/etc/systemd/system/gcpausesnoop.service.d",
        "/usr/share/doc/gcpausesnoop/examples/sys-admin.conf")
    # The filter leaves out jcmd, which is a JVM too.
    write("/etc/default/gcpausesnoop",
          f'OPTIONS="--listen 9747 -n Bootstrap --min 0us --details -o {RECORDING} --append"\n')
    run("systemctl", "enable", "--now", "gcpausesnoop")
    wait_until_traced("billing.service")
    start_tomcat("orders.service", 8082, jdks.SYSTEM)
    wait_until_traced("orders.service")
    for unit, count in COLLECTIONS.items():
        wait_until(lambda: "Server startup in" in journal(unit), f"{unit} has started", every_s=2)
        for number in range(1, count + 1):
            collect(unit, number)


def test_metrics_tell_the_tomcats_apart():
    scrape = server.scrape(ADDRESS)
    assert {(sample.labels["workload"], sample.labels["process_name"]) for sample in scrape.samples
            if "process_name" in sample.labels} == {(unit, BOOTSTRAP) for unit in COLLECTIONS}
    for unit, count in COLLECTIONS.items():
        assert scrape.total("pause_seconds_count", workload=unit, kind="full") == count


def test_journal_tells_them_apart():
    for unit, count in COLLECTIONS.items():
        pause = rf" {main_pid(unit)} {unit.removesuffix('.service')}\S* +full "
        wait_until(lambda: len(re.findall(pause, journal("gcpausesnoop"))) == count, pause, every_s=1)
        assert re.search(rf"attached: {BOOTSTRAP}, jvm .*, unit {unit}", journal("gcpausesnoop"))


def test_logrotate_starts_a_recording_that_has_the_names():
    rules = write("/etc/logrotate.d/gcpausesnoop", f"""{RECORDING} {{
    rotate 7
    nocreate
    postrotate
        systemctl reload gcpausesnoop
    endscript
}}
""")
    run("logrotate", "--force", rules)
    wait_until(RECORDING.exists, "the recording is reopened")
    collect("billing.service", 2)
    run("systemctl", "stop", "gcpausesnoop")
    assert run("systemctl", "show", "--property=Result", "--value", "gcpausesnoop") == "success"

    rotated = Path(f"{RECORDING}.1")
    for recording, collections in ((rotated, 3), (RECORDING, 1)):
        gzip.decompress(recording.read_bytes())  # It was closed properly.
        assert sum(pause["kind"] == "full" for pause in server.reported("pause", recording)) == collections
        assert server.workloads_on_page(recording) == list(COLLECTIONS)
    text = server.report(rotated, RECORDING)
    assert all(f"{unit} [{BOOTSTRAP}]" in text for unit in COLLECTIONS)


def test_debug_file_is_found_in_the_sandbox():
    assert [attach["missing"] for attach in server.reported("attach", RECORDING)] == [[], []]


def test_unit_starts_when_the_perf_allowance_is_spent():
    write("/proc/sys/kernel/perf_event_mlock_kb", "0")
    run("systemctl", "restart", "gcpausesnoop")
    wait_until_traced("orders.service")


def test_restart_continues_the_service():
    collect("orders.service", 1)
    run("systemctl", "restart", "orders.service")
    wait_until_traced("orders.service")
    wait_until(lambda: journal("orders.service").count("Server startup in") == 2, "it has started", every_s=2)
    collect("orders.service", 2)


@pytest.mark.parametrize("limit_kb", [64, 0])
def test_little_lockable_memory(limit_kb):
    write("/proc/sys/kernel/perf_event_mlock_kb", "0")
    with Process(["prlimit", f"--memlock={limit_kb * 1024}", "setpriv", "--bounding-set=-ipc_lock",
                  shutil.which("gcpausesnoop"), "--json", "-w", "billing"]) as tracer:
        if limit_kb:
            tracer.expect(lambda line: '"attach"' in line and "billing.service" in line, "attach")
        else:
            assert tracer.wait() == 1 and "raise ulimit -l" in tracer.stderr.text, tracer
