"""Fixtures that every behaviour test can ask for."""

import pytest

pytest.register_assert_rewrite("support")

from support.delta_rs import DeltaRs  # noqa: E402
from support.project import Project  # noqa: E402
from support.readers import Readers  # noqa: E402
from support.webhook import Webhook  # noqa: E402

pytest_plugins = [
    "support.cases",
    "support.faults",
    "support.server",
    "support.stack",
    "support.wheel",
]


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


@pytest.fixture
def webhook():
    receiver = Webhook()
    yield receiver
    receiver.close()
