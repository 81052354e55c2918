#pragma once

#include <functional>
#include <string>

#include "query/sql_session.h"

namespace cupel::cli {

// Reads statements from the terminal, with line editing, completion and history, and hands each to
// `run`, until the user leaves. An error ends only its statement, and so does Ctrl-C.
void Prompt(Lakehouse& lakehouse, SqlSession& session,
            const std::function<void(const std::string&)>& run);

}  // namespace cupel::cli
