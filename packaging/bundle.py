"""Makes the wheel or the tarball from a build, and prints its path.

usage: bundle.py wheel|dist BUILD ENVIRONMENT OUT
"""

import platform
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from libraries import Bundle, output

REPOSITORY = Path(__file__).resolve().parents[1]


def copy_licences(folder: Path) -> None:
    shutil.copytree(REPOSITORY / "packaging/licenses", folder)
    for name in ("LICENSE", "NOTICE"):
        shutil.copy(REPOSITORY / name, folder)


def bundle_of(root: Path, build: Path, environment: Path) -> Bundle:
    bundle = Bundle(root, environment)
    bundle.add(build / "cupel", root / "bin/cupel")
    bundle.add_extensions()
    shutil.copytree(REPOSITORY / "schema", root / "share/cupel/schema")
    return bundle


def make_dist(version: str, build: Path, environment: Path, work: Path, out: Path) -> Path:
    root = work / f"cupel-{version}"
    copy_licences(root / "share/doc/cupel")
    bundle_of(root, build, environment).write(root / "share/doc/cupel")
    path = out / f"{root.name}-linux-{platform.machine()}.tar.gz"

    def unowned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid = member.gid = 0
        member.uname = member.gname = ""
        return member

    with tarfile.open(path, "w:gz", compresslevel=6) as archive:
        archive.add(root, root.name, filter=unowned)
    return path


def make_wheel(version: str, build: Path, environment: Path, work: Path, out: Path) -> Path:
    package, info = work / "cupel", work / f"cupel-{version}.dist-info"
    shutil.copytree(
        REPOSITORY / "python/cupel", package, ignore=shutil.ignore_patterns("__pycache__")
    )
    copy_licences(info / "licenses")
    bundle = bundle_of(package / "_bundle", build, environment)
    bundle.add(build / "_native.abi3.so", package / "_native.abi3.so")
    major, minor = bundle.write(info / "licenses")
    tag = f"cp312-abi3-manylinux_{major}_{minor}_{platform.machine()}"
    (info / "WHEEL").write_text(
        f"Wheel-Version: 1.0\nGenerator: cupel\nRoot-Is-Purelib: false\nTag: {tag}\n"
    )
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: cupel\nVersion: {version}\nLicense: Apache-2.0\n"
        "Summary: A medallion lakehouse in one program, over Iceberg and Delta tables\n"
        "Requires-Python: >=3.12\n"
    )
    (info / "entry_points.txt").write_text("[console_scripts]\ncupel = cupel.__main__:main\n")
    output(sys.executable, "-m", "wheel", "pack", "--dest-dir", out, work)
    return out / f"cupel-{version}-{tag}.whl"


def main() -> None:
    build, environment, out = (Path(word).resolve() for word in sys.argv[2:])
    out.mkdir(parents=True, exist_ok=True)
    version = output(build / "cupel", "--version").split()[1]
    make = {"wheel": make_wheel, "dist": make_dist}[sys.argv[1]]
    with tempfile.TemporaryDirectory() as work:
        print(make(version, build, environment, Path(work), out))


if __name__ == "__main__":
    main()
