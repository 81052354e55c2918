// A user's expression over one row, in two forms: as written, and guarded so that a row on which
// it fails gives NULL and says so.
#pragma once

#include <string>
#include <vector>

#include "transform/user_sql.h"

namespace cupel {

// A column that is always true. Guarded expressions need it in the layer below.
inline constexpr const char* kAlwaysColumn = "cupel:always";

struct RowExpression {
  std::string sql;
  std::string bare;  // Without its form.
  std::string guarded;
  std::string failed;               // A condition. Empty when it cannot fail, or cannot be guarded.
  std::vector<std::string> probes;  // Select items that those two need in a layer below.
  std::vector<std::string> reads;
  bool is_volatile = false;
  bool is_column = false;  // It only names one.
  UserSql written;
  std::string what;  // For messages.
};

struct ExpressionForm {
  std::string before;  // SQL around the expression, such as a cast.
  std::string after;
  bool native = false;  // Use the text that was written for Trino.
};

// TRUE or FALSE, never NULL; and an AND stops at its first false term.
ExpressionForm ConditionForm(bool native);

// With no `probe_prefix`, it is not guarded. REQUIRES: `resolved` names the columns as the layer
// below has them, and no other expression has this prefix.
RowExpression CompileExpression(sql::Frontend& frontend, const Snippet& resolved,
                                const UserSql& written, const std::string& what,
                                const ExpressionForm& form,
                                const std::optional<std::string>& probe_prefix);

}  // namespace cupel
