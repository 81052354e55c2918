#include "eventlog/log_writer.h"

#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <set>
#include <thread>

#include "base/parallel.h"
#include "base/scratch_folder.h"

namespace cupel::stream {
namespace {

// A disk that counts its syncs, fails them on demand, and knows what a power cut would keep.
class Disk : public LogFiles {
 public:
  void WriteAt(const std::string& path, int64_t offset, std::string_view bytes) override {
    real_->WriteAt(path, offset, bytes);
  }
  void Truncate(const std::string& path, int64_t size) override { real_->Truncate(path, size); }
  void Sync(const std::string& path) override {
    if (failing) throw Error(ErrorKind::kIo, "the disk is full");
    if (!path.ends_with(".log")) return;
    ++syncs;
    const std::scoped_lock lock(mutex_);
    synced_[path] = std::filesystem::file_size(path);
    std::this_thread::sleep_for(delay);
  }
  void CutPower() {
    for (const auto& [path, size] : synced_) std::filesystem::resize_file(path, size);
  }

  std::atomic<bool> failing = false;
  std::atomic<int> syncs = 0;
  std::chrono::milliseconds delay{0};

 private:
  std::shared_ptr<LogFiles> real_ = LocalLogFiles();
  std::mutex mutex_;
  std::map<std::string, uintmax_t> synced_;
};

class LogWriterTest : public testing::Test {
 protected:
  LogWriterTest() { Open(); }

  void Open(LogLimits limits = {}) {
    writer_.reset();
    writer_.emplace(log_, stream_, limits, context_);
  }

  Receipt Append(int64_t number, const std::string& key = {}) {
    return std::get<Receipt>(writer_->Append(R"({"n": )" + std::to_string(number) + "}", key));
  }

  std::vector<int64_t> Numbers(Position after = 0) const {
    std::vector<int64_t> numbers;
    log_.Read({.position = after}, [&](Batch batch) {
      std::vector<FieldValue> values;
      DecodeEvent({FieldType::kInteger}, batch.events, values);
      numbers.push_back(std::get<int64_t>(values[0]));
    });
    return numbers;
  }

  ScratchFolder scratch_;
  Context context_{{.silent = true}};
  Stream stream_{.name = "s", .fields = {{"n", "integer", true}}};
  std::shared_ptr<Disk> disk_ = std::make_shared<Disk>();
  EventLog log_{scratch_.path() + "/streams/s", OpenStorage(context_), disk_};
  std::optional<LogWriter> writer_;
};

TEST_F(LogWriterTest, WritersShareSyncsAndEachGetsItsOwnPosition) {
  disk_->delay = std::chrono::milliseconds(5);
  std::vector<Position> positions(200);
  ParallelFor(positions.size(), 8, [&](size_t i) { positions[i] = Append(i).first; });
  EXPECT_LT(disk_->syncs, positions.size());
  disk_->CutPower();
  const std::vector<int64_t> numbers = Numbers();
  ASSERT_EQ(numbers.size(), positions.size());
  for (size_t i = 0; i < positions.size(); ++i) EXPECT_EQ(numbers[positions[i] - 1], i);
}

TEST_F(LogWriterTest, RepeatsThatRaceStoreOneBatch) {
  disk_->delay = std::chrono::milliseconds(5);
  ParallelFor(8, 8, [&](size_t) { EXPECT_EQ(Append(7, "key").first, 1); });
  EXPECT_EQ(Numbers(), std::vector<int64_t>{7});
}

TEST_F(LogWriterTest, ATailTornAtAnyByteIsCutOff) {
  Append(1);
  const std::string path = log_.SegmentPath(1);
  const size_t first = log_.storage().Read(path).size();
  Append(2, "key");
  const std::string whole = log_.storage().Read(path);
  for (size_t size = first; size < whole.size(); ++size) {
    writer_.reset();
    // Either the file ends there, or it has its full length and the rest never arrived.
    log_.storage().Replace(
        path, whole.substr(0, size) + std::string((whole.size() - size) * (size % 2), '?'));
    Open();
    EXPECT_EQ(Append(3, "key").first, 2);
    EXPECT_EQ(Numbers(), (std::vector<int64_t>{1, 3})) << size;
  }
}

TEST_F(LogWriterTest, DamageAtAnyByteBeforeTheTailIsReported) {
  Append(1);
  const std::string path = log_.SegmentPath(1);
  const size_t first = log_.storage().Read(path).size();
  Append(2);
  const std::string whole = log_.storage().Read(path);
  for (size_t at = 0; at < first; ++at) {
    std::string damaged = whole;
    damaged[at] ^= 1;
    log_.storage().Replace(path, damaged);
    EXPECT_THROW(Numbers(), Error) << at;
  }
}

TEST_F(LogWriterTest, AFailedSyncIsNeverAcknowledgedAndItsRepeatIsStoredOnce) {
  Append(1);
  disk_->failing = true;
  EXPECT_THROW(Append(2, "key"), Error);
  EXPECT_THROW(Append(2, "key"), Error);
  EXPECT_THROW(Append(3), Error);
  disk_->failing = false;
  EXPECT_EQ(Append(2, "key").first, 2);
  disk_->CutPower();
  EXPECT_EQ(Numbers(), (std::vector<int64_t>{1, 2}));
}

TEST_F(LogWriterTest, KeysAndPositionsOutliveTheirSegments) {
  Open({.segment_bytes = 1});
  for (int n = 1; n <= 5; ++n) Append(n, "key" + std::to_string(n));
  writer_->Trim(3);
  EXPECT_EQ(log_.Trimmed(), 3);
  EXPECT_EQ(Numbers(3), (std::vector<int64_t>{4, 5}));
  EXPECT_THROW(Numbers(2), Error);
  writer_->Trim(5);
  Open();
  EXPECT_TRUE(Append(1, "key1").repeated);
  EXPECT_EQ(Append(6).first, 6);
}

TEST_F(LogWriterTest, ALogThatIsOlderThanBronzeIsRefused) {
  Append(1);
  EXPECT_THROW(writer_->SetRead({.position = 2}), Error);
}

}  // namespace
}  // namespace cupel::stream
