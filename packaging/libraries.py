"""Copies programs out of the build's environment, with the libraries and licences that they need.

Each library gets a name of its own. In a Python process, another package's copy of the same library
may be loaded first, and would be taken for ours.
"""

import json
import re
import shutil
import subprocess
from pathlib import Path

from elftools.elf.elffile import ELFFile

GNU_UNIQUE, WEAK = 10, 2
EXTENSION_FOOTER = 512  # DuckDB looks for it at the very end of the file.


def output(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def own_name(soname: str) -> str:
    return soname.replace(".so", "-cupel.so", 1)


def unshare_symbols(path: Path) -> None:
    """The loader shares a "unique" symbol with every library that has one of that name."""
    with path.open("r+b") as file:
        table = ELFFile(file).get_section_by_name(".dynsym")
        symbols = bytearray(table.data())
        for info in range(4, len(symbols), table["sh_entsize"]):
            if symbols[info] >> 4 == GNU_UNIQUE:
                symbols[info] = WEAK << 4 | symbols[info] & 15
        file.seek(table["sh_offset"])
        file.write(symbols)


class Bundle:
    def __init__(self, root: Path, environment: Path) -> None:
        self.root = root
        self.environment = environment.resolve()
        self._libraries: dict[str, Path] = {}  # By soname.
        self._programs: dict[Path, Path] = {}  # The source of each.

    def add(self, source: Path, target: Path) -> None:
        self._programs[target] = source
        for soname, place in re.findall(r"(\S+) => (/.*) \(0x", output("ldd", source)):
            path = Path(place).resolve()
            if path.is_relative_to(self.environment) or soname.startswith("libcupel"):
                self._libraries[soname] = path

    def add_extensions(self) -> None:
        for extension in self.environment.glob("duckdb/extensions/*/*/*.duckdb_extension"):
            self.add(extension, self.root / extension.relative_to(self.environment))

    def write(self, licences: Path) -> tuple[int, ...]:
        """Returns the oldest glibc on which it runs."""
        lib = self.root / "lib"
        files = self._programs | {
            lib / own_name(name): path for name, path in self._libraries.items()
        }
        glibc = (2, 17)
        for target, source in files.items():
            self._copy(source, target, lib)
            for minor in re.findall(r"GLIBC_2\.(\d+)", output("readelf", "--version-info", target)):
                glibc = max(glibc, (2, int(minor)))
        self._copy_licences(set(files.values()), licences)
        return glibc

    def _copy(self, source: Path, target: Path, lib: Path) -> None:
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        target.chmod(0o755)
        output("strip", "--strip-unneeded", target)
        unshare_symbols(target)
        changes = ["--set-soname", target.name] if target.parent == lib else []
        for needed in output("patchelf", "--print-needed", target).split():
            if needed in self._libraries:
                changes += ["--replace-needed", needed, own_name(needed)]
        output("patchelf", *changes, target)
        path = f"$ORIGIN/{lib.relative_to(target.parent, walk_up=True)}"
        output("patchelf", "--force-rpath", "--set-rpath", path, target)
        if target.suffix == ".duckdb_extension":
            with target.open("ab") as file:
                file.write(source.read_bytes()[-EXTENSION_FOOTER:])

    def _copy_licences(self, sources: set[Path], folder: Path) -> None:
        lines = []
        for record in sorted(self.environment.glob("conda-meta/*.json")):
            package = json.loads(record.read_text())
            used = any(self.environment / file in sources for file in package["files"])
            if not used and package["name"] != "nanobind":
                continue
            lines.append(f"{package['name']} {package['version']}: {package['license']}\n")
            texts = Path(package["extracted_package_dir"], "info/licenses")
            if texts.is_dir():
                shutil.copytree(texts, folder / package["name"])
        (folder / "BUNDLED").write_text("".join(lines))
