#include "catalog/warehouse.h"

#include <gtest/gtest.h>

#include <thread>

#include "base/ids.h"
#include "base/scratch_folder.h"
#include "engine/duckdb/parquet_access.h"
#include "storage/location.h"
#include "table/iceberg/manifest_reader.h"
#include "table/iceberg/metadata_file.h"
#include "table/iceberg/name_mapping.h"

namespace cupel {
namespace {

using Op = Predicate::Op;

Field Column(const char* name, TypeId type) { return {.name = name, .type = {.id = type}}; }

Predicate KeyIs(int64_t key) { return {.op = Op::kEqual, .field_id = 1, .values = {key}}; }

std::optional<ErrorKind> FailureOf(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.kind();
  }
  return std::nullopt;
}

// A table partitioned by its column "key", whose files hold no rows that anything here reads.
class WarehouseTest : public testing::Test {
 protected:
  WarehouseTest() { Define(definition_); }

  TablePtr Current() { return warehouse_.Get(name_); }

  TablePtr Change(const std::function<void(Draft&)>& change) {
    Draft draft = warehouse_.Begin();
    change(draft);
    warehouse_.Publish(std::move(draft));
    return warehouse_.Find(name_);
  }

  TablePtr Define(const TableDefinition& definition) {
    return Change([&](Draft& draft) { draft.Define(name_, definition); });
  }

  TablePtr Apply(const cupel::Change& change) {
    return Change([&](Draft& draft) { draft.Apply(name_, change); });
  }

  DataFile File(int64_t key, FileContent content = FileContent::kData) {
    const std::string location = JoinLocation(Current()->data_location(), NewUuid() + ".parquet");
    storage_->Write(location, "rows");
    return {.content = content, .location = location, .rows = 10, .bytes = 4, .partition = {key}};
  }

  DataFile DeletesFrom(const DataFile& data) {
    DataFile file = File(std::get<int64_t>(data.partition.front()), FileContent::kPositionDeletes);
    file.stats[kDeletePathFieldId] = {.lower = data.location, .upper = data.location};
    return file;
  }

  DataFile Stored(int64_t key) {
    return Current()->PlanScan({.filter = KeyIs(key)}).tasks.at(0).file;
  }

  // Commits `ours`, which was made before `theirs` went in.
  std::optional<ErrorKind> Race(const cupel::Change& ours, const std::optional<Predicate>& read,
                                const cupel::Change& theirs) {
    Draft draft = warehouse_.Begin();
    draft.Find(name_);
    Apply(theirs);
    return FailureOf([&] { warehouse_.Commit(std::move(draft), name_, ours, read); });
  }

  const TableName name_ = {.schema = "s", .name = "t"};
  const TableDefinition definition_ = {
      .schema = {.fields = {Column("key", TypeId::kLong), Column("n", TypeId::kInt)}},
      .partition_by = {{.column = "key"}}};
  ScratchFolder folder_;
  Context context_{{.silent = true}};
  std::shared_ptr<Storage> storage_ = OpenStorage(context_);
  Catalog catalog_{OpenDatabase(folder_.path() + "/catalog.db", context_), "test"};
  std::unique_ptr<delta::ParquetAccess> parquet_ = duck::MakeParquetAccess({}, *storage_);
  Warehouse warehouse_{
      {.location = folder_.path(), .delta = false}, catalog_, storage_, *parquet_, context_};
};

TEST_F(WarehouseTest, AFailedPublishLeavesNothing) {
  const size_t before = storage_->List(Current()->location(), true).size();
  Draft draft = warehouse_.Begin();
  draft.Apply(name_, {.added = {File(1)}});
  draft.Define({.schema = "s", .name = "other"}, definition_);
  const auto fail = [] { throw Error(ErrorKind::kData, "no"); };
  EXPECT_EQ(FailureOf([&] { warehouse_.Publish(std::move(draft), fail); }), ErrorKind::kData);
  EXPECT_EQ(Current()->current_snapshot(), nullptr);
  EXPECT_EQ(warehouse_.TableNames().size(), 1U);
  EXPECT_EQ(storage_->List(folder_.path() + "/s", true).size(), before);
}

TEST_F(WarehouseTest, AStaleDraftConflicts) {
  Draft stale = warehouse_.Begin();
  stale.Apply(name_, {.added = {File(1)}});
  Apply({.added = {File(2)}});
  EXPECT_EQ(FailureOf([&] { warehouse_.Publish(std::move(stale)); }), ErrorKind::kConflict);
}

TEST_F(WarehouseTest, ACommitGoesOnTopUnlessItsRowsChanged) {
  Apply({.added = {File(1), File(2), File(3), File(4)}});
  EXPECT_EQ(Race({.added = {File(5)}}, {}, {.added = {File(5)}}), std::nullopt);
  EXPECT_EQ(Race({.removed = {Stored(1)}}, KeyIs(1), {.added = {DeletesFrom(Stored(2))}}),
            std::nullopt);

  EXPECT_EQ(Race({.removed = {Stored(2)}}, {}, {.added = {DeletesFrom(Stored(2))}}),
            ErrorKind::kConflict);
  EXPECT_EQ(Race({.added = {DeletesFrom(Stored(3))}}, {}, {.removed = {Stored(3)}}),
            ErrorKind::kConflict);
  EXPECT_EQ(Race({.added = {File(6)}}, KeyIs(6), {.added = {File(6)}}), ErrorKind::kConflict);
  EXPECT_EQ(Race({.added = {File(7)}}, KeyIs(4), {.added = {DeletesFrom(Stored(4))}}),
            ErrorKind::kConflict);
  EXPECT_EQ(Race({.added = {File(7)}}, KeyIs(4),
                 {.operation = Operation::kReplace, .added = {File(4)}, .removed = {Stored(4)}}),
            std::nullopt);
}

TEST_F(WarehouseTest, DeletesApplyBySequenceNumberAndPartition) {
  const auto equality = [&](int64_t key) {
    DataFile file = File(key, FileContent::kEqualityDeletes);
    file.equality_ids = {2};
    return file;
  };
  Apply({.added = {File(1), File(2)}});
  Apply({.added = {File(1), equality(1), File(1, FileContent::kPositionDeletes)}});
  Apply({.added = {File(1), DeletesFrom(Stored(2))}});
  std::vector<size_t> deletes;
  for (const ScanTask& task : Current()->PlanScan().tasks) deletes.push_back(task.deletes.size());
  EXPECT_EQ(deletes, (std::vector<size_t>{2, 1, 1, 0}));

  const TablePtr table = Apply({.operation = Operation::kDelete, .removed = {Stored(2)}});
  EXPECT_EQ(table->current_snapshot()->summary.at("total-delete-files"), "2");
}

TEST_F(WarehouseTest, HistoryKeepsListsShortAndFilesInOrder) {
  constexpr int kCommits = 150;
  const TablePtr first = Apply({.added = {File(0)}});
  const TablePtr table = Change([&](Draft& draft) {
    for (int i = 1; i < kCommits; ++i) draft.Apply(name_, {.added = {File(i)}});
  });
  EXPECT_LT(table->manifests().List(*table->current_snapshot(), table->metadata())->size(), 20U);
  const Scan scan = table->PlanScan();
  ASSERT_EQ(scan.tasks.size(), size_t{kCommits});
  for (int64_t i = 0; i < kCommits; ++i) EXPECT_EQ(scan.tasks[i].constants.at(1), Value(i));
  const FileChanges since = table->Diff(first->current_snapshot(), table->current_snapshot());
  EXPECT_EQ(since.added.size(), size_t{kCommits - 1});
  EXPECT_TRUE(since.removed.empty());
}

TEST_F(WarehouseTest, OldMetadataFilesGo) {
  for (int i = 0; i < 6; ++i) {
    Change([&](Draft& draft) {
      draft.Alter(name_, ChangeProperties{.set = {{"write.metadata.previous-versions-max", "2"}}});
    });
  }
  const auto files = storage_->List(ParentOf(Current()->metadata_location()), false);
  EXPECT_EQ(std::ranges::count_if(files,
                                  [](const FileInfo& file) {
                                    return iceberg::MetadataVersion(file.location).has_value();
                                  }),
            3);
}

TEST_F(WarehouseTest, ContentOutlivesCompactionAndComesBackWithARestore) {
  const SnapshotId first = Apply({.added = {File(1)}})->content_id();
  const TablePtr compacted =
      Apply({.operation = Operation::kReplace, .added = {File(1)}, .removed = {Stored(1)}});
  EXPECT_EQ(compacted->content_id(), first);
  const TablePtr later = Apply({.added = {DeletesFrom(Stored(1)), File(2)}});
  EXPECT_EQ(later->FindContent(first)->id, compacted->current_snapshot()->id);

  Apply({.operation = Operation::kDelete, .remove_all = true});
  const TablePtr restored =
      Change([&](Draft& draft) { draft.Restore(name_, later->content_id()); });
  EXPECT_EQ(restored->content_id(), later->content_id());
  EXPECT_EQ(restored->PlanScan({.filter = KeyIs(1)}).tasks.at(0).deletes.size(), 1U);
  EXPECT_EQ(Stored(1).sequence_number, 2);
}

TEST_F(WarehouseTest, AColumnKeepsItsIdWhileItsFilesStillRead) {
  EXPECT_EQ(Define(definition_)->version(), 0);
  TableDefinition next = definition_;
  next.schema.fields[1] = Column("N", TypeId::kLong);
  EXPECT_EQ(Define(next)->schema().Find("n")->id, 2);
  next.schema.fields[1] = Column("n", TypeId::kDouble);
  EXPECT_EQ(Define(next)->schema().Find("n")->id, 3);
}

TEST_F(WarehouseTest, AMappedColumnComesBackAsItself) {
  TableDefinition narrow = definition_;
  narrow.name_mapping = true;
  TableDefinition wide = narrow;
  wide.schema.fields.push_back(Column("extra", TypeId::kString));
  Define(wide);
  Define(narrow);
  const TablePtr table = Define(wide);
  EXPECT_EQ(iceberg::MappedNames(table->properties()).at(table->schema().Find("extra")->id).at(0),
            "extra");
}

TEST_F(WarehouseTest, ASpecWithoutItsColumnIsKeptOutOfTheList) {
  const SnapshotId old = Apply({.added = {File(1)}})->content_id();
  const TablePtr table = Change([&](Draft& draft) {
    draft.Drop(name_);
    draft.Define(name_, {.schema = {.fields = {Column("n", TypeId::kInt)}}});
  });
  const std::string bytes = storage_->Read(table->metadata_location());
  EXPECT_NE(bytes.find(R"("partition-specs":[{"spec-id":1,"fields":[]}])"), std::string::npos);
  const Table reopened(name_, "",
                       std::make_shared<iceberg::TableMetadata>(iceberg::ParseMetadata(bytes, "")),
                       storage_);
  EXPECT_EQ(reopened.PlanScan({.snapshot = old}).tasks.size(), 1U);
  EXPECT_TRUE(reopened.PlanScan().tasks.empty());
}

TEST_F(WarehouseTest, ADropLeavesNoFileButThoseOfASuccessor) {
  Apply({.added = {File(1)}});
  const std::string fresh = File(2).location;
  {
    const Draft successor = warehouse_.Begin();
    Change([&](Draft& draft) { draft.Drop(name_); });
  }
  const std::vector<FileInfo> left = storage_->List(warehouse_.FolderOf(name_), true);
  ASSERT_EQ(left.size(), 1U);
  EXPECT_EQ(left.front().location, fresh);

  Define(definition_);
  Change([&](Draft& draft) { draft.Drop(name_); });
  EXPECT_TRUE(storage_->List(warehouse_.FolderOf(name_), true).empty());
}

TEST_F(WarehouseTest, WaitingForDraftsIgnoresThoseThatBeginLater) {
  std::optional<Draft> early = warehouse_.Begin();
  EXPECT_FALSE(warehouse_.WaitForDrafts(kMillisecond));
  // At no moment is there no draft.
  const std::jthread relay([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      early = warehouse_.Begin();
      context_.cancellation.Sleep(kMillisecond);
    }
  });
  EXPECT_TRUE(warehouse_.WaitForDrafts(kMinute));
}

TEST_F(WarehouseTest, NamesStayInsideTheWarehouse) {
  EXPECT_EQ(warehouse_.FolderOf({.schema = "..", .name = "_a/b c_d"}),
            folder_.path() + "/~2E~2E/~5Fa~2Fb~20c_d");
  EXPECT_EQ(warehouse_.Find({.schema = "S", .name = "T"})->name(), name_);
}

}  // namespace
}  // namespace cupel
