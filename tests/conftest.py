"""Fixtures that every behaviour test can ask for."""

from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

from support.delta_rs import DeltaRs  # noqa: E402
from support.project import Project  # noqa: E402
from support.readers import Readers  # noqa: E402

pytest_plugins = [
    f"support.{name}"
    for name in ("stack", "cases", "server")
    if (Path(__file__).parent / "support" / f"{name}.py").exists()
]


def pytest_configure(config):
    for marker in (
        "long: a longer variant, which does not run by default",
        "real_data: reads the public data in ../shared/data",
        "stack: needs Trino, MinIO or PostgreSQL",
    ):
        config.addinivalue_line("markers", marker)


@pytest.fixture
def project(tmp_path):
    """A project named "test", with nothing in it but cupel.yml."""
    return Project.create(tmp_path / "project")


@pytest.fixture(scope="session")
def delta_rs():
    worker = DeltaRs()
    yield worker
    worker.close()


@pytest.fixture
def readers(project, delta_rs):
    """Other engines' view of the `project` fixture."""
    return Readers(project, delta_rs)
