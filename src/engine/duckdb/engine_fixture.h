// For unit tests: an embedded engine that writes to a scratch folder.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "base/scratch_folder.h"
#include "engine/duckdb/duckdb_engine.h"
#include "engine/duckdb/types.h"

namespace cupel::duck {

class EngineFixture : public testing::Test {
 protected:
  // With field ids, depth first.
  Schema SchemaOf(const std::string& sql) {
    Schema schema = DescribeStorable(session_, sql).schema;
    int last = 0;
    Number(schema.fields, last);
    return schema;
  }

  Context context_;
  ScratchFolder folder_;
  std::shared_ptr<Storage> storage_ = OpenStorage(context_);
  Instance instance_{context_};
  Session session_{instance_};
  std::unique_ptr<Engine> engine_ = MakeEngine(session_, *storage_);

 private:
  static void Number(std::vector<Field>& fields, int& last) {
    for (Field& field : fields) {
      field.id = ++last;
      Number(field.type.fields, last);
    }
  }
};

}  // namespace cupel::duck
