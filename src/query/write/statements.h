// Carries out the statements that define or change tables. Each is one commit, or none.
#pragma once

#include "query/write/work.h"
#include "sql/statements/statement.h"

namespace cupel::sql {

void Carry(const CreateSchema& statement, Work& work);
void Carry(const DropSchema& statement, Work& work);
void Carry(const CreateTable& statement, Work& work);
void Carry(const DropTable& statement, Work& work);
void Carry(const AlterTable& statement, Work& work);
void Carry(const Insert& statement, Work& work);
void Carry(const Delete& statement, Work& work);
void Carry(const Update& statement, Work& work);
void Carry(const Merge& statement, Work& work);

// Throws kUsage for a name that no schema of a user's may have.
void CheckSchemaName(const std::string& schema);

}  // namespace cupel::sql
