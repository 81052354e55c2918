"""The demo project, served, and a browser to look at it."""

import pytest
from support.browser import Visit, chromium
from support.project import Project
from support.server import Server


@pytest.fixture(scope="package")
def browser():
    with chromium() as opened:
        yield opened


@pytest.fixture(scope="package")
def demo(tmp_path_factory):
    """A server on the demo, which no test changes."""
    folder = tmp_path_factory.mktemp("pages")
    Project(folder).cupel("demo", "--rows", 4000)
    server = Server(Project(folder / "demo"), "--no-run")
    yield server
    assert server.stop() == 0, server.log


@pytest.fixture
def visit(browser):
    """Opens a server, signed in as its owner or with a role, or else a URL.

    A console error fails the test, unless the test has taken it out of `complaints`.
    """
    visits = []

    def open_tab(target, role=None, **options):
        if isinstance(target, Server):
            target = f"{target.url}/#token={target.token(role) if role else target.owner}"
        visits.append(Visit(browser, target, **options))
        return visits[-1]

    yield open_tab
    for each in visits:
        each.context.close()
    assert [complaint for each in visits for complaint in each.complaints] == []
