"""Cupel works where it is installed, away from the checkout."""

import json
import os
import shutil
import subprocess

import pytest
import yaml
from support import orders
from support.paths import CUPEL, ENVS, EXAMPLES, REPOSITORY
from support.stack import configure


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def bare(folder, **more):
    """An environment that knows nothing of the checkout."""
    return {
        "PATH": "/usr/bin:/bin",
        "HOME": str(folder),
        "AWS_EC2_METADATA_DISABLED": "true",
    } | more


def test_an_outside_project_finds_the_installed_library(tmp_path, project):
    prefix, outside = tmp_path / "prefix", tmp_path / "outside"
    tools = bare(tmp_path, PATH=f"{ENVS}/build/bin:/usr/bin:/bin", CXX="clang++")
    run("cmake", "--install", CUPEL.parent, "--prefix", prefix, env=tools)
    shutil.copytree(EXAMPLES / "embed", outside)
    run(
        "cmake",
        "-G",
        "Ninja",
        "-B",
        "build",
        f"-DCMAKE_PREFIX_PATH={prefix}",
        cwd=outside,
        env=tools,
    )
    run("cmake", "--build", "build", cwd=outside, env=tools)

    assert "conflict:" in run(outside / "build/cupel_embed", project.root, env=bare(tmp_path))
    count = ["sql", "--format", "csv", "SELECT count(*) AS n FROM lab.readings"]
    assert run(prefix / "bin/cupel", *count, cwd=project.root, env=bare(tmp_path)).split() == [
        "n",
        "4",
    ]
    assert (prefix / "share/doc/cupel/NOTICE").exists()


def test_the_recipe_follows_the_environment_and_the_version(project):
    recipe = yaml.safe_load((REPOSITORY / "packaging/recipe.yaml").read_text())
    environment = yaml.safe_load((REPOSITORY / "environment.yml").read_text())["dependencies"]
    required = {
        each.replace("==", "=") for kind in recipe["requirements"].values() for each in kind
    }
    assert set(environment) - required == {"gtest", "nanobind", "python =3.12"}
    assert recipe["package"]["version"] in project.cupel("--version").stdout.split()


@pytest.mark.long
@pytest.mark.parametrize("source", [[], [f"file://{REPOSITORY}"]], ids=["checkout", "git"])
def test_the_conda_package(tmp_path, project, minio, source):
    channel, prefix = REPOSITORY / "build/package", tmp_path / "env"
    run(REPOSITORY / "dev", "package", *source, env=os.environ | {"CUPEL_CHANNEL": str(channel)})
    run("micromamba", "create", "-y", "-p", prefix, "-c", channel, "-c", "conda-forge", "cupel")

    cupel, env = prefix / "bin/cupel", bare(tmp_path, **minio.env)
    run(cupel, "demo", tmp_path / "demo", "--rows", "20000", cwd=tmp_path, env=env)
    configure(orders.define(project, f"{minio.url}/in/*"), warehouse=f"{minio.url}/warehouse")
    minio.put("in/a.parquet", project.land("a.parquet", orders.FIRST))
    run(cupel, "run", cwd=project.root, env=env)
    rows = run(
        cupel, "sql", "--format", "json", "FROM gold.takings ORDER BY 1", cwd=project.root, env=env
    )
    assert [tuple(row.values()) for row in json.loads(rows)] == orders.AFTER_FIRST
    assert str(ENVS) not in run("ldd", cupel, env=env)
