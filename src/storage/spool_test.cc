#include "storage/spool.h"

#include <gtest/gtest.h>

#include "base/context.h"
#include "base/error.h"

namespace cupel {
namespace {

// A local folder stands in for the remote store.
class SpoolTest : public testing::Test {
 protected:
  std::string At(const std::string& name) const { return folder_.path() + "/" + name; }

  void Write(const std::string& name, const std::vector<std::string>& parts) {
    const std::unique_ptr<Output> output = spool_.Create(At(name));
    for (const std::string& part : parts) output->Append(part);
    output->Close();
  }

  Context context_;
  ScratchFolder folder_;
  std::shared_ptr<Storage> store_ = OpenStorage(context_);
  Spool spool_{*store_, 10};
};

TEST_F(SpoolTest, FilesArriveWholeWhetherOrNotTheyFit) {
  Write("small", {"abc", "d"});
  Write("large", {"0123", "45", "6789", "!"});
  store_->Write(At("landed"), "uvwxyz");
  spool_.Send(At("landed"), At("fits"));
  spool_.Send(At("landed"), At("does not"));
  store_->Remove(At("landed"));
  spool_.Wait();

  EXPECT_EQ(store_->Read(At("small")), "abcd");
  EXPECT_EQ(store_->Read(At("large")), "0123456789!");
  EXPECT_EQ(store_->Read(At("fits")), "uvwxyz");
  EXPECT_EQ(store_->Read(At("does not")), "uvwxyz");
  EXPECT_EQ(store_->Read(spool_.LocalCopy(At("small")).value_or("")), "abcd");
  EXPECT_EQ(store_->Read(spool_.LocalCopy(At("fits")).value_or("")), "uvwxyz");
  EXPECT_FALSE(spool_.LocalCopy(At("large")));
  EXPECT_FALSE(spool_.LocalCopy(At("does not")));
}

TEST_F(SpoolTest, AFileThatIsRemovedOrNeverClosedLeavesNothing) {
  spool_.Create(At("open"))->Append("abc");
  Write("removed", {"abc"});
  spool_.Remove(At("removed"));
  spool_.Wait();
  EXPECT_TRUE(store_->List(folder_.path(), true).empty());
  EXPECT_FALSE(spool_.LocalCopy(At("removed")));
}

TEST_F(SpoolTest, AFailureToSendIsNeverForgotten) {
  store_->Write(At("file"), "");
  Write("file/under", {"a"});
  EXPECT_THROW(spool_.Wait(), Error);
  EXPECT_THROW(spool_.Wait(), Error);
  EXPECT_THROW(Write("next", {"a"}), Error);
}

}  // namespace
}  // namespace cupel
