"""The wheel and the tarball run with no conda, and in an empty environment."""

import json
import re
import shutil
import subprocess
import tarfile

import pytest
from support import orders
from support.paths import ENVS, REPOSITORY
from support.stack import configure
from support.wheel import bundle, install


def run(*command, cwd, **variables):
    env = {"AWS_EC2_METADATA_DISABLED": "true"} | variables
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def check(program, project, minio):
    """Runs the demo and a project on S3, and sees that no library came from the build."""
    run(program, "demo", "../demo", "--rows", "20000", cwd=project.root)
    configure(orders.define(project, f"{minio.url}/in/*"), warehouse=f"{minio.url}/warehouse")
    minio.put("in/a.parquet", project.land("a.parquet", orders.FIRST))
    loaded = run(program, "run", cwd=project.root, LD_DEBUG="files", **minio.env)
    libraries = re.findall(r"calling init: (.*)", loaded)
    assert any("httpfs" in path for path in libraries)
    assert [path for path in libraries if "cupel.so" in path and str(ENVS) in path] == []
    assert [path for path in libraries if str(ENVS / "build") in path] == []
    query = ["sql", "--format", "json", "FROM gold.takings ORDER BY 1"]
    rows = json.loads(run(program, *query, cwd=project.root, **minio.env))
    assert [tuple(row.values()) for row in rows] == orders.AFTER_FIRST


def test_the_wheel(installed, project, minio):
    check(installed / "bin/cupel", project, minio)
    script = "import cupel; print(cupel.open().sql('SELECT sum(total) FROM gold.takings').rows())"
    assert "35" in run(installed / "bin/python", "-c", script, cwd=project.root, **minio.env)
    [licences] = installed.glob("lib/*/site-packages/cupel-*.dist-info/licenses")
    assert {"LICENSE", "NOTICE", "libduckdb", "openssl"} <= {
        each.name for each in licences.iterdir()
    }


def test_the_tarball(tmp_path, project, minio):
    with tarfile.open(bundle("dist")) as archive:
        archive.extractall(tmp_path / "a place", filter="data")
    [root] = (tmp_path / "a place").iterdir()
    check(root / "bin/cupel", project, minio)
    assert "libpq" in (root / "share/doc/cupel/BUNDLED").read_text()


@pytest.mark.long
def test_the_wheel_is_what_its_tag_says(tmp_path, project):
    wheel = bundle("wheel")
    # auditwheel's own verdict holds the bundled libstdc++ against the wheel, so read its list.
    auditwheel = ENVS / "wheel/bin/auditwheel"
    shown = run(auditwheel, "show", "--disable-isa-ext-check", wheel, cwd=tmp_path)
    newest = max(map(int, re.findall(r"GLIBC_2\.(\d+)", shown)))
    assert wheel.stem.endswith(f"manylinux_2_{newest}_x86_64")
    outside = {name for name in re.findall(r"(lib[\w+-]+)\.so", shown) if "-cupel" not in name}
    assert outside <= {"libc", "libm", "libpthread", "libdl", "librt", "libresolv"}
    install(wheel, tmp_path / "oldest", python=ENVS / "wheel/bin/python")
    script = "import cupel; print(cupel.open().sql('SELECT 6 * 7').rows())"
    assert "42" in run(tmp_path / "oldest/bin/python", "-c", script, cwd=project.root)


@pytest.mark.long
def test_pip_builds_from_a_git_url(tmp_path):
    assert shutil.which("micromamba")
    install(f"git+file://{REPOSITORY}", tmp_path / "env")
    assert run(tmp_path / "env/bin/cupel", "--version", cwd=tmp_path).startswith("cupel ")
