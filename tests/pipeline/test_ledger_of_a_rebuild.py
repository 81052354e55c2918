"""A rebuild that the data forces judges every row, and its run counts those that are new."""

import pytest

FATES = ["rows_in", "kept", "quarantined", "dropped", "duplicates", "superseded"]


@pytest.mark.parametrize("history", [False, True])
def test_a_republished_file_of_changes(project, history):
    project.write("bronze/t.yml", {"from": "landing/*.csv", "on_republish": "supersede"})
    unique = {"key": "id", "order_by": "seq", "delete_when": "op = 'd'", "history": history}
    rules = [{"name": "low", "when": "seq < 0", "then": "quarantine"}]
    project.write("silver/t.yml", {"from": "bronze.t", "unique": unique, "rules": rules})
    project.land("a.csv", "id,seq,op\n1,5,u\n2,5,u\n9,-1,u\n")
    project.land("b.csv", "id,seq,op\n3,1,u\n")
    project.run()
    project.land("b.csv", "id,seq,op\n1,4,u\n2,6,d\n3,2,u\n4,-1,u\n")
    project.run()
    taken = project.ledger("silver.t", run=2)
    kept, duplicates = (2, 0) if history else (1, 1)
    assert [taken[fate] for fate in FATES] == [4, kept, 1, 1, duplicates, 0]
    assert taken["rules"]["low"] == 1


def test_a_lookup_that_quarantines_old_rows_still_fails_the_check(project):
    project.write("bronze/t.yml", {"from": "landing/t.csv"})
    project.write("bronze/names.yml", {"from": "landing/names.csv", "on_republish": "supersede"})
    definition = {
        "from": "bronze.t",
        "lookup": [{"table": "bronze.names", "on": ["id"]}],
        "rules": [{"name": "nameless", "when": "name IS NULL", "then": "quarantine"}],
        "checks": [{"max_quarantine_rate": "10%"}],
    }
    project.write("silver/t.yml", definition)
    project.land("t.csv", "id\n1\n2\n")
    project.land("names.csv", "id,name\n1,a\n2,b\n")
    project.run()
    project.land("names.csv", "id,name\n1,a\n")
    assert "1 of 2 rows would be quarantined" in project.run(code=1)["error"]
