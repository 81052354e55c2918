"""The switch between environments, and the diff."""

import pytest
from support import shop

pytestmark = pytest.mark.browser


def test_the_switch_leads_to_a_diff_of_what_is_granted(project, serve, visit):
    shop.build(project, days=1)
    project.write("grants.sql", "GRANT USE CATALOG TO a; GRANT SELECT ON SCHEMA gold TO a;")
    silver = project.root / "silver/orders.yml"
    silver.write_text(silver.read_text().replace("amount < 0", "amount < 2"))
    project.run("--env", "dev")
    server = serve("--no-run")
    for role, silver_shows in (None, True), ("a", False):
        tab = visit(server, role)
        assert "Diff" not in tab.settle()
        with tab.page.expect_navigation():
            tab.page.get_by_label("Environment").select_option("dev")
        tab.settle()
        text = tab.go("diff")
        assert "gold.sales: some added rows" in text
        assert ("silver.orders: rules" in text) == silver_shows
