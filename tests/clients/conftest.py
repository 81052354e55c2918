import pytest
from support import wire


@pytest.fixture
def server(project, serve):
    wire.build(project)
    return serve("--postgres", "127.0.0.1:0", "--no-run")
