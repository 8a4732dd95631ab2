"""Builds the programs in tests/workloads."""
import functools
import json
import platform
import tempfile
from pathlib import Path

from . import dotnets, jdks
from .paths import BUILD, WORKLOADS
from .process import run

PUPPET = "workloads.Puppet"
CONTENTION = "workloads.locks.Contention"
CLIENTS = "workloads.clients.Clients"
WEB_SERVER = "workloads.servers.WebServer"

_TARGETS = BUILD / "workloads"
_LOGGING_JARS = ("slf4j-api", "logback-core", "logback-classic", "log4j-1.2", "log4j-api", "log4j-core",
                 "disruptor")
_DATABASE_JARS = ("HikariCP", "h2")
_SERVER_JARS = ("jetty9-server", "jetty9-http", "jetty9-io", "jetty9-util", "servlet-api",
                "tomcat10-embed-core", "tomcat10-annotations-api", "slf4j-api", "slf4j-nop")


@functools.cache
def jar() -> Path:
    """The Java workloads that pause. Its main class is the puppet."""
    return _build_jar("workloads.jar", WORKLOADS / "jvm", PUPPET)


@functools.cache
def locks_class_path() -> str:
    """The Java workloads that contend, and the libraries that they use."""
    return _build_with_libraries("locks", CONTENTION, _LOGGING_JARS + _DATABASE_JARS)


@functools.cache
def servers_class_path() -> str:
    """Debian's Jetty and Tomcat, and what starts them."""
    return _build_with_libraries("servers", WEB_SERVER, _SERVER_JARS + _DATABASE_JARS)


@functools.cache
def clients_class_path() -> str:
    """Debian's H2 and ZooKeeper, and what loads them."""
    return _build_with_libraries("clients", CLIENTS, ("h2", "zookeeper", "slf4j-nop"))


@functools.cache
def pauses_jar() -> Path:
    """The Java workloads whose pauses have a culprit. It is an agent too."""
    main = "workloads.pauses.Culprits"
    with tempfile.NamedTemporaryFile("w") as manifest:
        print(f"Premain-Class: {main}\nCan-Retransform-Classes: true", file=manifest, flush=True)
        return _build_jar("pauses.jar", WORKLOADS / "jvm" / "pauses", main,
                          jar_options=("--manifest", manifest.name))


@functools.cache
def critical_library() -> Path:
    """The native part of those."""
    target, source = _TARGETS / "libcritical.so", WORKLOADS / "jvm" / "pauses" / "critical.c"
    if not _is_fresh(target, [source]):
        _TARGETS.mkdir(parents=True, exist_ok=True)
        headers = jdks.SYSTEM.home / "include"
        run("gcc", "-O2", "-shared", "-fPIC", "-I", headers, "-I", headers / "linux", "-o", target, source)
    return target


@functools.cache
def native(name: str, machine: str = platform.machine()) -> Path:
    """Built as distributions build: optimised, and without frame pointers."""
    target, source = _TARGETS / machine / name, WORKLOADS / "native" / f"{name}.c"
    if not _is_fresh(target, [source]):
        target.parent.mkdir(parents=True, exist_ok=True)
        run(f"{machine}-linux-gnu-gcc", "-O2", "-fomit-frame-pointer", "-pthread", "-D_GNU_SOURCE",
            "-o", target, source)
    return target


@functools.cache
def assembly() -> Path:
    """The C# puppet, for every .NET under test."""
    return _build_assembly("Puppet", WORKLOADS / "dotnet", dotnets.OLDEST, dotnets.FRAMEWORK)


@functools.cache
def web_assembly() -> Path:
    return _build_assembly("Server", WORKLOADS / "dotnet" / "web", dotnets.WEB[min(dotnets.WEB)],
                           dotnets.WEB_FRAMEWORK)


def _build_assembly(name: str, directory: Path, oldest: dotnets.Runtime, framework: str) -> Path:
    """The bare compiler needs no NuGet, and so no network."""
    target, sources = _TARGETS / f"{name}.dll", sorted(directory.glob("*.cs"))
    if _is_fresh(target, sources):
        return target

    _TARGETS.mkdir(parents=True, exist_ok=True)
    options = {"framework": {"name": framework, "version": f"{oldest.major}.0.0"},
               "rollForward": "Major", "configProperties": dotnets.PROPERTIES}
    target.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    references = [f"-reference:{library}" for library in oldest.root.glob("shared/*/*/*.dll")]
    run("env", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", dotnets.SDK.dotnet, dotnets.compiler(),
        "-nologo", "-noconfig", "-nostdlib", "-optimize", "-warnaserror", f"-out:{target}", *references,
        *sources)
    return target


def _build_with_libraries(name: str, main_class: str, jars: tuple[str, ...]) -> str:
    paths = [Path("/usr/share/java") / f"{jar}.jar" for jar in jars]
    for path in paths:
        assert path.exists(), f"{path} is not installed: tools/install-deps.sh adds it"
    libraries = ":".join(map(str, paths))
    own = _build_jar(f"{name}.jar", WORKLOADS / "jvm" / name, main_class, "-proc:none", "-cp", libraries)
    return f"{own}:{libraries}"


def _build_jar(name: str, directory: Path, main_class: str, *javac_options: str,
               jar_options: tuple[str, ...] = ()) -> Path:
    """For JDK 8 and later."""
    target, sources = _TARGETS / name, sorted(directory.glob("*.java"))
    if _is_fresh(target, sources):
        return target

    tools = jdks.SYSTEM.home / "bin"
    _TARGETS.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as classes:
        run(tools / "javac", "--release", 8, *javac_options, "-d", classes, *sources)
        run(tools / "jar", "--create", "--file", target, "--main-class", main_class, *jar_options,
            "-C", classes, ".")
    return target


def _is_fresh(target: Path, sources: list[Path]) -> bool:
    return target.exists() and all(source.stat().st_mtime < target.stat().st_mtime for source in sources)
