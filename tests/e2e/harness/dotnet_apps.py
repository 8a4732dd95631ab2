"""The puppet with the SDK's runtime, laid out as `dotnet publish` would if it could reach NuGet."""
import json
import os
import re
import shutil
import struct
from pathlib import Path

from . import workloads
from .dotnets import FRAMEWORK, PROPERTIES, SDK, Runtime

# What a host holds in place of its program's name, and after the place for the offset of its manifest.
_NAME_PLACEHOLDER = b"c3ab8ff13720e8ad9047dd39466b3c8974e592c2fa383d4a3960714caef0c4f2"
_BUNDLE_SIGNATURE = bytes.fromhex("8b1202b96a612038727b930214d7a03213f5b9e6efae3318ee3b2dce24b36aae")
_BUNDLE_VERSION = 6, 0
_ASSEMBLY, _RUNTIME_CONFIG = 1, 4
_ALIGNMENT = 4096
_CONFIG_NAME = "Puppet.runtimeconfig.json"


def self_contained(directory: Path) -> Path:
    """A launcher, with libcoreclr.so and all else beside it."""
    program = _install(directory, _host("apphost"))
    for file in (*_assemblies(), *SDK.framework.glob("*.so"), *SDK.root.glob("host/fxr/*/libhostfxr.so")):
        shutil.copy(file, directory)
    (directory / _CONFIG_NAME).write_bytes(_config())
    return program


def single_file(directory: Path) -> Path:
    """One executable: a host with the runtime linked in, then the files, then their manifest."""
    image = bytearray(_host("singlefilehost"))

    def append(content: bytes) -> bytes:
        image.extend(bytes(-len(image) % _ALIGNMENT) + content)
        return struct.pack("<qq", len(image) - len(content), len(content))

    def entry(location: bytes, type: int, name: str) -> bytes:
        return location + struct.pack("<qB", 0, type) + _string(name)  # 0: not compressed.

    config = append(_config())
    entries = [entry(config, _RUNTIME_CONFIG, _CONFIG_NAME),
               *(entry(append(file.read_bytes()), _ASSEMBLY, file.name) for file in _assemblies())]
    struct.pack_into("<q", image, image.index(_BUNDLE_SIGNATURE) - 8, len(image))
    no_deps_json, no_flags = bytes(16), bytes(8)
    image += b"".join([struct.pack("<IIi", *_BUNDLE_VERSION, len(entries)), _string("puppet"),
                       no_deps_json, config, no_flags, *entries])
    return _install(directory, bytes(image))


def copy_with_version(runtime: Runtime, root: Path, start: bytes) -> None:
    """An installation whose library states a version that starts with these bytes."""
    framework = root / runtime.framework.relative_to(runtime.root)
    shutil.copytree(runtime.framework, framework, copy_function=os.symlink,
                    ignore=shutil.ignore_patterns("libcoreclr.so"))
    (root / "host").symlink_to(runtime.root / "host")
    shutil.copy(runtime.dotnet, root)
    library = re.sub(rb"(?<=@\(#\)Version )" + b"." * len(start), start, runtime.libcoreclr.read_bytes())
    (framework / "libcoreclr.so").write_bytes(library)


def _host(name: str) -> bytes:
    template = next(SDK.root.glob(f"packs/*.Host.*/*/runtimes/*/native/{name}")).read_bytes()
    program = workloads.assembly().name.encode()
    return template.replace(_NAME_PLACEHOLDER, program.ljust(len(_NAME_PLACEHOLDER), b"\0"))


def _assemblies() -> list[Path]:
    return [workloads.assembly(), *SDK.framework.glob("*.dll")]


def _config() -> bytes:
    options = {"includedFrameworks": [{"name": FRAMEWORK, "version": SDK.framework.name}],
               "configProperties": PROPERTIES}
    return json.dumps({"runtimeOptions": options}).encode()


def _string(text: str) -> bytes:
    """For up to 127 bytes."""
    return bytes([len(text)]) + text.encode()


def _install(directory: Path, image: bytes) -> Path:
    directory.mkdir()
    program = directory / "Puppet"
    program.write_bytes(image)
    program.chmod(0o755)
    return program
