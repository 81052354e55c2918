#include "project/grants.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "project/project.h"

namespace cupel {
namespace {

Project Shop() {
  Project project{.name = "shop", .streams = {{.name = "clicks"}}};
  project.derived.push_back({.name = {"silver", "orders"}});
  return project;
}

std::string ErrorOf(std::string_view text) {
  try {
    ParseGrants(text, Shop());
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

TEST(Grants, AllowWhatIsWrittenAndNothingElse) {
  const Grants grants = ParseGrants(R"(
      GRANT USE CATALOG ON CATALOG shop TO `Analysts`;  -- a comment
      grant select on schema shop.Silver to analysts, /* and */ "data eng";
      GRANT SELECT ON TABLE silver.orders_quarantine TO "data eng";
      GRANT MODIFY ON TABLE notes.t TO editors;
      GRANT INSERT ON STREAM clicks TO web)",
                                    Shop());
  EXPECT_TRUE(grants.MayUseCatalog("analysts"));
  EXPECT_FALSE(grants.MayUseCatalog("data eng"));
  EXPECT_TRUE(grants.MayRead("ANALYSTS", {"silver", "Orders"}));
  EXPECT_FALSE(grants.MayRead("analysts", {"silver", "ORDERS_QUARANTINE"}));
  EXPECT_TRUE(grants.MayRead("data eng", {"silver", "orders_quarantine"}));
  EXPECT_FALSE(grants.MayRead("analysts", {"gold", "orders"}));
  EXPECT_TRUE(grants.MayModify("editors", {"notes", "t"}));
  EXPECT_FALSE(grants.MayModify("editors", {"notes", "u"}));
  EXPECT_FALSE(grants.MayRead("editors", {"notes", "t"}));
  EXPECT_TRUE(grants.MayInsert("web", "clicks"));
  EXPECT_FALSE(grants.MayQuery("web"));
  EXPECT_FALSE(grants.MayQuery(""));
}

TEST(Grants, ErrorsNameTheLine) {
  EXPECT_EQ(ErrorOf("\n\nGRANT SELECT ON gold TO a"),
            R"(grants.sql:3: expected CATALOG, SCHEMA, TABLE or STREAM, found "gold")");
  EXPECT_EQ(ErrorOf("GRANT INSERT ON STREAM click TO a"),
            R"(grants.sql:1: there is no stream "click")");
  for (const char* wrong :
       {"GRANT MODIFY ON SCHEMA gold TO a", "GRANT MODIFY ON TABLE Silver.Orders TO a",
        "GRANT MODIFY ON TABLE silver.orders_quarantine TO a",
        "GRANT MODIFY ON TABLE cupel.audit TO a", "GRANT SELECT ON STREAM clicks TO a",
        "GRANT SELECT ON TABLE orders TO a", "GRANT SELECT ON SCHEMA other.gold TO a",
        "REVOKE SELECT ON SCHEMA gold FROM a", "GRANT USE CATALOG TO a GRANT USE CATALOG TO b",
        "GRANT USE CATALOG TO \"a", "/*"}) {
    EXPECT_TRUE(ErrorOf(wrong).starts_with("grants.sql:1: ")) << wrong;
  }
}

}  // namespace
}  // namespace cupel
