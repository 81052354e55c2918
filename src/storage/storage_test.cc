// What every storage promises. CUPEL_TEST_FOLDER points these tests at another, such as s3://….
#include "storage/storage.h"

#include <gtest/gtest.h>

#include <atomic>

#include "base/context.h"
#include "base/ids.h"
#include "base/parallel.h"
#include "base/scratch_folder.h"
#include "storage/environment.h"
#include "storage/location.h"

namespace cupel {
namespace {

using Names = std::vector<std::string>;

class StorageTest : public testing::Test {
 protected:
  StorageTest() {
    const std::string given = FirstVariable({"CUPEL_TEST_FOLDER"});
    root_ = JoinLocation(given.empty() ? scratch_.path() : given, NewUuid());
  }

  std::string At(const std::string& name) const { return JoinLocation(root_, name); }

  void Touch(const Names& names) {
    for (const std::string& name : names) storage_->Write(At(name), name);
  }

  Names NamesOf(const std::vector<FileInfo>& files) const {
    Names names;
    for (const FileInfo& file : files) names.push_back(file.location.substr(root_.size() + 1));
    return names;
  }

  ScratchFolder scratch_;
  Context context_;
  std::shared_ptr<Storage> storage_ = OpenStorage(context_);
  std::string root_;
};

TEST_F(StorageTest, ReadsWholeFilesAndRanges) {
  storage_->Write(At("a/b"), "0123456789");
  EXPECT_EQ(storage_->Read(At("a/b")), "0123456789");
  EXPECT_EQ(storage_->ReadRange(At("a/b"), 2, 3), "234");
  EXPECT_EQ(storage_->ReadRange(At("a/b"), 8, 100), "89");
  EXPECT_EQ(storage_->ReadRange(At("a/b"), 10, 1), "");
  storage_->Write(At("empty"), "");
  EXPECT_EQ(storage_->Read(At("empty")), "");
}

TEST_F(StorageTest, AMissingFileIsNotFound) {
  EXPECT_FALSE(storage_->Stat(At("none")));
  EXPECT_TRUE(storage_->List(At("none"), true).empty());
  storage_->Remove(At("none"));
  try {
    storage_->Read(At("none"));
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::kNotFound);
  }
}

TEST_F(StorageTest, StreamsAFileOfSeveralParts) {
  const std::string bytes = RandomBytes(size_t{17} << 20);
  const auto output = storage_->Create(At("large"));
  for (size_t at = 0; at < bytes.size(); at += 1000003) output->Append(bytes.substr(at, 1000003));
  output->Close();
  storage_->Copy(At("large"), At("copy"));

  std::string read;
  std::string buffer(70001, '\0');
  const auto input = storage_->Open(At("copy"));
  while (const size_t count = input->Read(buffer.data(), buffer.size()))
    read.append(buffer, 0, count);
  EXPECT_TRUE(read == bytes);
}

TEST_F(StorageTest, AnOutputThatIsDroppedLeavesNothing) {
  storage_->Create(At("dropped"))->Append(std::string(size_t{9} << 20, 'x'));
  EXPECT_TRUE(storage_->List(root_, true).empty());
}

TEST_F(StorageTest, NamesAreOnlyText) {
  for (const std::string name : {"a b+c", "x=a%2Fb/é", "what?#&'\"", "[1]*"}) {
    storage_->Write(At(name), name);
    storage_->Move(At(name), At("moved/" + name));
    EXPECT_EQ(NamesOf(storage_->List(root_, true)), Names{"moved/" + name});
    EXPECT_EQ(storage_->Read(At("moved/" + name)), name);
    storage_->Remove(At("moved/" + name));
  }
}

TEST_F(StorageTest, ListsAFolderAndNotItsNamesakes) {
  Touch({"d/2", "d/1", "d/sub/3", "d2/4"});
  EXPECT_EQ(NamesOf(storage_->List(At("d"), false)), (Names{"d/1", "d/2"}));
  EXPECT_EQ(NamesOf(storage_->List(At("d"), true)), (Names{"d/1", "d/2", "d/sub/3"}));
  EXPECT_EQ(NamesOf(storage_->ListAfter(At("d"), "1")), Names{"d/2"});
}

TEST_F(StorageTest, AVersionChangesWithTheContent) {
  storage_->Replace(At("f"), "one");
  const std::string first = storage_->Stat(At("f")).value().version;
  EXPECT_EQ(storage_->List(root_, false).at(0).version, first);
  storage_->Replace(At("f"), "two");
  EXPECT_NE(storage_->Stat(At("f")).value().version, first);
}

TEST_F(StorageTest, OneOfManyWritersMakesANewFile) {
  std::atomic<int> winners = 0;
  std::atomic<size_t> winner = 0;
  ParallelFor(8, 8, [&](size_t i) {
    if (!storage_->WriteNew(At("commit"), std::to_string(i))) return;
    ++winners;
    winner = i;
  });
  EXPECT_EQ(winners, 1);
  EXPECT_EQ(storage_->Read(At("commit")), std::to_string(winner));
}

TEST_F(StorageTest, Globs) {
  Touch({"in/a1.csv", "in/b2.csv", "in/.hidden.csv", "in/x/c3.csv", "in/x/d.json"});
  const auto glob = [&](const char* pattern) { return NamesOf(Glob(*storage_, root_, pattern)); };
  EXPECT_EQ(glob("in/*.csv"), (Names{"in/a1.csv", "in/b2.csv"}));
  EXPECT_EQ(glob("in/**/*.csv"), (Names{"in/a1.csv", "in/b2.csv", "in/x/c3.csv"}));
  EXPECT_EQ(glob("in/[b-z]?.csv"), Names{"in/b2.csv"});
  EXPECT_EQ(glob("*/x/*.{json,xlsx}"), Names{"in/x/d.json"});
  EXPECT_EQ(glob("in/x"), (Names{"in/x/c3.csv", "in/x/d.json"}));
  EXPECT_EQ(glob("in/a1.csv"), Names{"in/a1.csv"});
  EXPECT_EQ(glob("out/*"), Names{});
}

TEST(LocationTest, HasOneSpelling) {
  EXPECT_EQ(NormalLocation("s3a://bucket/a/"), "s3://bucket/a");
  EXPECT_EQ(NormalLocation("file:///a/./b/../c/"), "/a/c");
  EXPECT_EQ(ResolveLocation("/base", "../x"), "/x");
  EXPECT_TRUE(IsInside("/a/b", "/a/b/c"));
  EXPECT_FALSE(IsInside("/a/b", "/a/bc"));
  EXPECT_FALSE(IsInside("/a/b", "/a/b/../c"));
}

TEST(LocationTest, HidesSecrets) {
  for (const char* url : {"postgresql://me:hunter2@db/x", "postgresql://db/x?password=hunter2",
                          "https://me:p@hunter2@host/f", "https://host/f?X-Amz-Signature=hunter2",
                          "https://host/f?a=1&token=hunter2"}) {
    EXPECT_EQ(WithoutSecrets(url).find("hunter2"), std::string::npos) << url;
  }
  EXPECT_EQ(WithoutSecrets("/data/me@home/f"), "/data/me@home/f");
}

}  // namespace
}  // namespace cupel
