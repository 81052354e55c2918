"""`cupel cost`."""

from datetime import UTC, datetime

import pytest

RATES = {"currency": "EUR", "per_hour": 3600, "per_cpu_hour": 7200, "per_gb_written": 1e9}


@pytest.fixture(autouse=True)
def tables(project):
    project.write("bronze/t.yml", {"from": "landing/*.csv"})
    project.write("silver/t.yml", {"from": "bronze.t"})


def run(project, times):
    for number in range(times):
        project.land(f"{number}.csv", f"n\n{number}\n")
        project.run()


@pytest.mark.parametrize("runs", [2, pytest.param(70, marks=pytest.mark.long)])
def test_runs_tables_and_months_add_up(project, runs):
    project.write("cupel.yml", {"name": "test", "cost": RATES | {"budget": 5, "per_gb_month": 1e9}})
    run(project, runs)
    report = project.cupel("cost", "--json", "--runs", 100).json
    assert [entry["run"] for entry in report["runs"]] == list(range(runs, 0, -1))
    for entry in report["runs"]:
        measured = ("wall_seconds", "cpu_seconds", "peak_memory_bytes", "bytes_written")
        assert all(entry[name] > 0 for name in measured), entry
        assert entry["cost"] == pytest.approx(
            entry["wall_seconds"] + 2 * entry["cpu_seconds"] + entry["bytes_written"]
        )
    for part in ("runs", "tables", "months"):
        assert sum(entry["cost"] for entry in report[part]) == pytest.approx(report["cost"])
    assert all(
        table["storage_per_month"] == pytest.approx(table["bytes_stored"])
        for table in report["tables"]
    )
    assert report["month"] == datetime.now(UTC).strftime("%Y-%m")
    assert 28 * 86400 <= report["always_on"] - report["cost"] + 1000 <= 31 * 86400 + 1000
    assert (report["estimate"], report["over_budget"], report["currency"]) == (True, True, "EUR")

    text = project.cupel("cost").stdout
    assert "over the budget of 5.00 EUR" in text and "estimates" in text


def test_without_rates_and_for_another_month(project):
    run(project, 1)
    result = project.cupel("cost", "--json", "--month", "2020-02")
    assert (result.json["runs"], result.json["cost"], len(result.json["months"])) == ([], 0, 1)
    assert "no rates" in result.stderr
    assert "YYYY-MM" in project.cupel("cost", "--month", "May", code=2).stderr
