"""The source tree is as docs/architecture.md says, and the docs' links lead somewhere."""

import re

from support.paths import REPOSITORY


def test_includes_run_one_way():
    page = (REPOSITORY / "docs/architecture.md").read_text()
    table = page.partition("## Folders")[2].partition("Beside it")[0]
    cells = [line.split("|")[1] for line in table.splitlines() if line.startswith("| `")]
    order = [name for cell in cells for name in re.findall(r"`(\w+)`", cell)]
    assert sorted(order) == sorted(path.name for path in (REPOSITORY / "src").iterdir())
    upward = [
        (str(source.relative_to(REPOSITORY)), used)
        for place, folder in enumerate(order)
        for source in (REPOSITORY / "src" / folder).rglob("*.[ch]*")
        for used in re.findall(r'^#include "(\w+)/', source.read_text(), re.MULTILINE)
        if used in order[place + 1 :] and not source.stem.endswith("_test")
    ]
    assert upward == []


def test_links_lead_to_files_and_every_page_is_listed():
    readme = REPOSITORY / "README.md"
    pages = list(REPOSITORY.glob("docs/*.md"))
    broken = [
        (page.name, target)
        for page in [readme, *pages, *REPOSITORY.glob("examples/*/README.md")]
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
        if not (page.parent / target).exists()
    ]
    assert broken == []
    assert [page.name for page in pages if f"docs/{page.name}" not in readme.read_text()] == []
