#!/usr/bin/env python3
"""Holds the sources to the table in layers.txt. The argument is the folder that has their objects."""
import graphlib
import re
import subprocess
import sys
from pathlib import Path
from typing import Iterator

ROOT = Path(__file__).resolve().parents[1]
RUNTIME_FOLDERS = ("user/runtimes", "bpf/runtimes")
RUNTIME_WORDS = re.compile(r"hotspot|jvm|java|coreclr|dotnet|zgc|g1_|shenandoah", re.IGNORECASE)
COMMENTS_AND_TEXTS = re.compile(r"""//[^\n]*|/\*.*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL)

# The kernel side's state is mapped into user space, where one folder owns it.
MAPPED_STATE, ITS_OWNER = Path("bpf/shared/process_state.h"), "user/kernel"

Layers = dict[str, set[str]]


def read_layers() -> Layers:
    """Each folder, with all that it may use."""
    layers: Layers = {}
    for line in (ROOT / "tools" / "layers.txt").read_text().splitlines():
        if words := line.partition("#")[0].split():
            layers[words[0]] = {words[0]}.union(*(layers[lower] for lower in words[1:]))
    return layers


def layer_of(layers: Layers, path: Path) -> str | None:
    return next((folder for folder in layers if path.is_relative_to(folder)), None)


def runtime_of(path: Path) -> str | None:
    for folder in RUNTIME_FOLDERS:
        if path.is_relative_to(folder):
            return path.relative_to(folder).parts[0].partition(".")[0]
    return None


def may_use(layers: Layers, user: Path, used: Path) -> bool:
    if used == MAPPED_STATE and user.is_relative_to("user"):
        return user.is_relative_to(ITS_OWNER)
    if runtime := runtime_of(used):
        is_shared = used == Path("user/runtimes", runtime, "shared.h")
        return runtime == runtime_of(user) and (is_shared or user.parts[0] == used.parts[0])
    return layer_of(layers, used) in layers[layer_of(layers, user) or ""]


def check_source(layers: Layers, path: Path) -> Iterator[str]:
    if not layer_of(layers, path):
        yield f"{path}: is in no folder of tools/layers.txt"
        return
    text = (ROOT / path).read_text()
    for name in re.findall(r'^\s*#\s*include\s*["<](.+)[">]', text, re.MULTILINE):
        for used in (Path(name), Path("user", name), path.parent / name):
            if (ROOT / used).is_file() and not may_use(layers, path, used):
                yield f"{path}: may not include {used}"
    if not runtime_of(path):
        identifiers = set(re.findall(r"\w+", COMMENTS_AND_TEXTS.sub(" ", text)))
        for identifier in sorted(filter(RUNTIME_WORDS.search, identifiers)):
            yield f"{path}: {identifier} names a runtime"


def symbols(objects: Path, source: Path, option: str) -> list[str]:
    path = objects / source.with_suffix(".o")
    command = ["nm", "--extern-only", "--format=just-symbols", option, str(path)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()


def check_calls(layers: Layers, objects: Path, sources: list[Path]) -> Iterator[str]:
    """The objects also show what came through another header."""
    homes = {name: source for source in sources for name in symbols(objects, source, "--defined-only")}
    calls = {source: {name: homes[name] for name in symbols(objects, source, "--undefined-only")
                      if name in homes}
             for source in sources}
    for source, called in calls.items():
        for name, home in called.items():
            if not may_use(layers, source, home):
                yield f"{source}: may not use {name} of {home}"
    try:
        graphlib.TopologicalSorter({source: called.values() for source, called in calls.items()}).prepare()
    except graphlib.CycleError as error:
        yield "these use each other in a circle: " + " <- ".join(map(str, error.args[1]))


def main() -> int:
    layers, objects = read_layers(), Path(sys.argv[1])
    files = sorted(path.relative_to(ROOT) for top in ("bpf", "user") for path in (ROOT / top).rglob("*.[ch]"))
    problems = [problem for path in files for problem in check_source(layers, path)]
    compiled = [path for path in files if path.suffix == ".c" and layer_of(layers, path)
                and (objects / path.with_suffix(".o")).exists()]
    problems += check_calls(layers, objects, compiled)
    if not compiled:
        problems.append(f"{objects} has no objects: run make")
    for problem in problems:
        print(problem, file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
