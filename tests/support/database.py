"""A PostgreSQL database as a project's source, which is also the judge of what arrived."""

from collections import Counter

KEYED = {"unique": {"key": "id", "keep": "last"}}
MODES = {"snapshot": {}, "cursor": {"cursor": "id"}, "changes": {"changes": True}}


class Source:
    def __init__(self, project, postgres):
        self.project, self.postgres = project, postgres
        self.sql = postgres.rows
        project.env["DSN"] = postgres.url

    def follow(self, table="t", silver=KEYED, read=None, **keys):
        """Defines bronze and silver for a table. The keys are those of `from`."""
        source = {"postgres": "${env.DSN}", "table": f"public.{table}"} | keys
        self.project.write(
            f"bronze/{table}.yml", {"from": source} | ({"read": read} if read else {})
        )
        if silver is not None:
            self.project.write(f"silver/{table}.yml", {"from": f"bronze.{table}"} | silver)
        return self

    def assert_equal(self, columns="id, v", table="t", where="true"):
        ours = Counter(self.project.rows(f"SELECT {columns} FROM silver.{table}"))
        theirs = Counter(self.sql(f"SELECT {columns} FROM {table} WHERE {where}"))
        assert (ours - theirs, theirs - ours) == (Counter(), Counter())

    def run(self, *args, **comparison):
        report = self.project.run(*args)
        self.assert_equal(**comparison)
        return report

    def slots(self):
        """The confirmed position of each of this database's slots."""
        return self.sql(
            "SELECT confirmed_flush_lsn - '0/0' FROM pg_replication_slots "
            "WHERE database = current_database() AND NOT temporary"
        )

    def connect(self):
        import psycopg

        return psycopg.connect(self.postgres.url)
