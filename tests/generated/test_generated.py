"""Generated projects hold what plain DuckDB gives, after every step of a generated history.

Those of their models that have a promised shape get there without a rebuild.

CUPEL_SEEDS=first-last, or one number, picks the seeds of the long test:

    CUPEL_SEEDS=1234 ./dev test --long test_many_seeds
"""

import os
import re
import shutil
from collections import Counter

import pytest
from support.project import Project

from generated.branches import BranchedHistory
from generated.history import SOURCES_FROM, History, Meaningless, Mismatch
from generated.shapes import WEIGHTS

QUICK_SEEDS = [*range(30), 37, 68]  # The last two add grouping sets and UNION ALL.
CHUNK = 50
MOST_MEANINGLESS = 2  # Of a chunk's seeds, those that may give no project to compare.
STRATEGIES = ["append the new rows", r"recompute \d+", "rebuild"]


def long_chunks():
    for span in os.environ.get("CUPEL_SEEDS", "30-2079,5016-5515").split(","):
        first, _, last = span.partition("-")
        seeds = range(int(first), int(last or first) + 1)
        yield from (seeds[start : start + CHUNK] for start in range(0, len(seeds), CHUNK))


def follow(folder, seeds, kind=History):
    """The failures, the reported steps and the shapes followed. A project that fails is left."""
    failures, meaningless, steps, followed = [], [], [], Counter()
    for seed in seeds:
        history = kind(Project.create(folder / str(seed)), seed)
        try:
            history.follow()
        except Mismatch as mismatch:
            failures.append(str(mismatch))
        except Meaningless as refusal:
            meaningless.append(str(refusal))
        except Exception as error:
            error.add_note(f"with seed {seed}")
            raise
        else:
            shutil.rmtree(folder / str(seed))
        steps += history.steps
        followed += history.followed
    if len(meaningless) > MOST_MEANINGLESS:
        failures += meaningless
    return failures, steps, followed


def report(failures):
    if failures:
        pytest.fail(f"{len(failures)} seeds fail\n\n" + "\n".join(failures), pytrace=False)


def test_a_few_seeds_agree_and_reach_every_strategy(tmp_path):
    failures, steps, followed = follow(tmp_path, QUICK_SEEDS)
    report(failures)
    done = [f"{s['action']} {s['reason']}" for s in steps if s["table"].startswith("gold")]
    for strategy in STRATEGIES:
        assert sum(bool(re.search(strategy, line)) for line in done) >= 3, strategy
    assert set(followed) == {"from", *WEIGHTS}


def test_snapshots_exploded_lists_views_and_macros(tmp_path):
    failures, steps, _ = follow(tmp_path, range(SOURCES_FROM, SOURCES_FROM + 16))
    report(failures)
    for table in "silver.s", "silver.elements":
        assert sum(s["table"] == table and s["action"] != "rebuild" for s in steps) >= 8, table


def test_environments(tmp_path):
    failures, _, followed = follow(tmp_path, [*range(6), 5000, 5001], BranchedHistory)
    report(failures)
    assert followed["promote"] >= 4


@pytest.mark.long
@pytest.mark.parametrize("first", [10, 35, 60, 85, 5010, 5035])
def test_many_environments(tmp_path, first):
    failures, *_ = follow(tmp_path, range(first, first + 25), BranchedHistory)
    report(failures)


def test_a_union_does_not_slice_the_sides_of_a_join_by_two_values(tmp_path):
    failures, _, _ = follow(tmp_path, [770])
    report(failures)


@pytest.mark.long
@pytest.mark.parametrize("seeds", [*long_chunks()], ids=lambda seeds: f"{seeds[0]}-{seeds[-1]}")
def test_many_seeds(tmp_path, seeds):
    failures, *_ = follow(tmp_path, seeds)
    report(failures)
