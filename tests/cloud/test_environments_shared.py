"""Environments on MinIO and PostgreSQL, and on Trino."""

from support import shop
from support.project import Project
from support.stack import configure, move_to_cloud


def branch(project, folder, name, path, content):
    """Another checkout of the project, with one file changed, and run as an environment."""
    other = shop.define(Project(folder / name))
    other.env = project.env
    other.write("cupel.yml", (project.root / "cupel.yml").read_text()).write(path, content)
    other.run("--env", name)
    return other


def promote_at_once(branches):
    started = [other.start("promote", name) for name, other in branches.items()]
    errors = [process.communicate()[1] for process in started]
    return [(process.returncode, error) for process, error in zip(started, errors, strict=True)]


def test_two_promotions_at_once_lose_nothing(project, tmp_path, minio, postgres):
    shop.build(move_to_cloud(project, minio, postgres), days=1)
    count = "SELECT count(*) AS n FROM silver.orders"
    apart = {name: branch(project, tmp_path, name, f"gold/{name}.sql", count) for name in "ab"}
    shop.land(project, 1)
    project.run()
    assert [code for code, _ in promote_at_once(apart)] == [0, 0]
    assert project.rows("FROM gold.a UNION ALL FROM gold.b") == 2 * project.rows(count)

    rivals = {
        name: branch(project, tmp_path, name, "gold/sales.yml", {"sql": f"SELECT '{name}' AS city"})
        for name in "cd"
    }
    outcomes = dict(zip(rivals, promote_at_once(rivals), strict=True))
    winner = project.value("FROM gold.sales")
    [(code, error)] = [outcome for name, outcome in outcomes.items() if name != winner]
    assert (outcomes[winner][0], code) == (0, 1) and "definition of gold.sales" in error
    for name in "abcd":
        project.cupel("env", "drop", name)
    assert not minio.names("warehouse/_environments")
    rivals[winner].cupel("verify", "--deep")


def test_an_environment_runs_on_trino(project, trino):
    shop.build(configure(project, engine={"trino": trino.url}), days=1)
    project.write("gold/top.sql", "SELECT max(total) AS most FROM gold.sales").run("--env", "dev")
    assert [
        step["bytes_written"] for step in project.cupel("promote", "dev", "--json").json["steps"]
    ] == [0]
    top = trino.rows(f"SELECT most FROM {trino.delta(project.table_path('gold.top'))}")
    assert top == project.rows("SELECT max(total) FROM gold.sales")
