"""Fixtures and options for the end-to-end tests."""
import itertools
import os
import signal

import pytest

pytest.register_assert_rewrite("harness")

from harness import cgroup, dotnets, gc_run, jdks, paths, slow_files  # noqa: E402
from harness.stage import Stage  # noqa: E402

# Without --all-pairs: every collector on the system's JDK, and these on the others.
USUAL_COLLECTORS = {
    8: (jdks.CMS, jdks.G1),
    11: (jdks.CMS, jdks.G1, jdks.ZGC),
    17: (jdks.G1,),
    21: (jdks.G1, jdks.ZGC, jdks.GENERATIONAL_ZGC),
    25: (jdks.G1, jdks.GENERATIONAL_SHENANDOAH, jdks.ZGC),
}


def pytest_addoption(parser):
    parser.addoption("--all-pairs", action="store_true", help="test every collector and every version")


def pytest_sessionstart():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that a cancelled run cleans up too.
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would pass on ignoring it.
    if os.geteuid() != 0:
        raise pytest.UsageError("the end-to-end tests load BPF programs: run them with sudo")
    if not paths.TRACER.exists():
        raise pytest.UsageError(f"{paths.TRACER} does not exist: run make")
    if jdks.SYSTEM.why_missing:
        raise pytest.UsageError(jdks.SYSTEM.why_missing)


def pytest_generate_tests(metafunc):
    """A test that takes `pair` runs for each (JDK, collector), or each that its `collectors` mark names."""
    if "pair" not in metafunc.fixturenames:
        return
    all_pairs = metafunc.config.getoption("all_pairs")
    pairs = [(jdk, collector) for jdk in jdks.ALL for collector in jdk.collectors
             if all_pairs or jdk is jdks.SYSTEM or collector in USUAL_COLLECTORS[jdk.major]]
    if only := metafunc.definition.get_closest_marker("collectors"):
        pairs = [(jdk, collector) for jdk, collector in pairs if collector.name in only.args]
    metafunc.parametrize("pair", pairs, ids=[f"{jdk}-{collector}" for jdk, collector in pairs])


def _may_be_left_out(item):
    """Not the comparisons of pauses with the log: those of test_pauses.py, and those that share a `run`."""
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    has_jdk = any(isinstance(value[0] if isinstance(value, tuple) and value else value, jdks.Jdk)
                  for value in values)
    return has_jdk and "run" not in item.fixturenames and item.path.name != "test_pauses.py"


def pytest_collection_modifyitems(config, items):
    """To stay short, the usual run has only the first and the last case of a test that takes a JDK. A run
    that asks for tests by name gets them all."""
    by_name = config.option.keyword or any("::" in each for each in config.args)
    if by_name or config.getoption("all_pairs") or os.environ.get("GCPAUSESNOOP_STRESS"):
        return
    left_out = {item for item in items if item.get_closest_marker("extra")}
    for _, group in itertools.groupby(filter(_may_be_left_out, items), lambda item: item.function):
        left_out.update(list(group)[1:-1])
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_make_parametrize_id(val):
    return str(val) if isinstance(val, (jdks.Jdk, jdks.Collector, dotnets.Runtime, dotnets.Mode)) else None


def pytest_runtest_setup(item):
    """Skips a test, with the reason, if a runtime among its parameters is missing, or what its marks need."""
    for parameter in item.callspec.params.values() if hasattr(item, "callspec") else ():
        for value in parameter if isinstance(parameter, tuple) else (parameter,):
            if isinstance(value, (jdks.Jdk, dotnets.Runtime)) and value.why_missing:
                pytest.skip(value.why_missing)
    for name, feature in (("cgroup", cgroup), ("fuse", slow_files)):
        if (marker := item.get_closest_marker(name)) and (reason := feature.why_unavailable(*marker.args)):
            pytest.skip(reason)


@pytest.fixture
def stage():
    with Stage() as stage:
        yield stage


@pytest.fixture
def host(stage):
    """A PID namespace that stands in for the machine."""
    return stage.namespace()


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from harness import browser as chromium  # Only the page's tests need Selenium.
    if reason := chromium.why_unavailable():
        pytest.skip(reason)
    browser = chromium.Browser(tmp_path_factory.mktemp("pages"))
    yield browser
    browser.driver.quit()


@pytest.fixture
def page(browser):
    """A browser whose page must raise no error."""
    yield browser
    assert browser.errors() == []


@pytest.fixture(scope="session")
def runs():
    return {}


@pytest.fixture
def run(pair, runs):
    """The one run of a pair that many tests examine. If it fails, it is not tried again for each."""
    if pair not in runs:
        runs[pair] = None
        runs[pair] = gc_run.record(*pair)
    assert runs[pair], "the run failed in an earlier test"
    return runs[pair]
