#include "runtime/kernel_cache.h"

#include <gtest/gtest.h>

#include <fstream>
#include <thread>

#include "runtime/build_id.h"
#include "support/scratch_folder.h"

namespace lanework::runtime {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kCapacity = 1 << 20;

class KernelCacheTest : public testing::Test {
 protected:
  /// Whether the cache had it. Either way the payload must be right.
  static bool has(const KernelCache& cache, std::initializer_list<std::string_view> key,
                  const std::string& payload = std::string("co\0de", 5)) {
    bool built = false;
    EXPECT_EQ(cache.get(key, [&] { return built = true, payload; }), payload);
    return !built;
  }

  test::ScratchFolder folder_;
  KernelCache cache_{folder_.path(), kCapacity, "build 1"};
};

TEST_F(KernelCacheTest, BuildsOnce) {
  EXPECT_FALSE(has(cache_, {"source", "target"}));
  EXPECT_TRUE(has(cache_, {"source", "target"}));
  EXPECT_TRUE(has(KernelCache(folder_.path(), kCapacity, "build 1"), {"source", "target"}));
  EXPECT_EQ(folder_.files().size(), 1U);
}

TEST_F(KernelCacheTest, EveryPartOfTheKeyCounts) {
  EXPECT_FALSE(has(cache_, {"ab", "c"}));
  EXPECT_FALSE(has(cache_, {"ab", "d"}));
  EXPECT_FALSE(has(cache_, {"a", "bc"}));
  EXPECT_FALSE(has(KernelCache(folder_.path(), kCapacity, "build 2"), {"ab", "c"}));
}

TEST_F(KernelCacheTest, RebuildsAnEntryWithAnyByteDamaged) {
  has(cache_, {"key"});
  const fs::path entry = folder_.files().at(0);
  for (uint64_t at = 0; at < fs::file_size(entry); ++at) {
    std::fstream(entry).seekp(static_cast<std::streamoff>(at)).put('!');
    EXPECT_FALSE(has(cache_, {"key"})) << at;
    EXPECT_TRUE(has(cache_, {"key"})) << at;
  }
}

TEST_F(KernelCacheTest, RebuildsAnEntryOfTheWrongLength) {
  has(cache_, {"key"});
  for (const uint64_t size : {0, 5, 32, 36, 38, 1 << 30}) {
    fs::resize_file(folder_.files().at(0), size);
    EXPECT_FALSE(has(cache_, {"key"})) << size;
  }
}

TEST_F(KernelCacheTest, RebuildsAnEntryThatBelongsToAnotherKey) {
  has(cache_, {"one"}, "first");
  has(cache_, {"two"}, "second");
  const std::vector<fs::path> files = folder_.files();
  fs::copy_file(files.at(0), files.at(1), fs::copy_options::overwrite_existing);
  EXPECT_NE(has(cache_, {"one"}, "first"), has(cache_, {"two"}, "second"));
}

TEST_F(KernelCacheTest, StaysWithinItsCapacity) {
  const std::string payload(10'000, 'x');
  for (int i = 0; i < 400; ++i) has(cache_, {std::to_string(i)}, payload);
  has(cache_, {"huge"}, std::string(2 * kCapacity, 'x'));
  uint64_t total = 0;
  for (const fs::path& file : folder_.files()) total += fs::file_size(file);
  EXPECT_LE(total, kCapacity);
  EXPECT_GT(total, kCapacity / 2);
}

TEST_F(KernelCacheTest, KeepsWhatWasUsedLast) {
  const std::string payload(10'000, 'x');
  has(cache_, {"favourite"}, payload);
  for (int i = 0; i < 200; ++i) {
    for (const fs::path& file : folder_.files()) {
      fs::last_write_time(file, fs::last_write_time(file) - std::chrono::minutes(1));
    }
    ASSERT_TRUE(has(cache_, {"favourite"}, payload)) << i;
    has(cache_, {std::to_string(i)}, payload);
  }
}

TEST_F(KernelCacheTest, AFolderThatCannotBeMadeIsNoError) {
  std::ofstream(folder_.path() / "file") << "in the way";
  const KernelCache cache(folder_.path() / "file" / "cache", kCapacity, "build 1");
  EXPECT_FALSE(has(cache, {"key"}));
  EXPECT_FALSE(has(cache, {"key"}));
}

TEST_F(KernelCacheTest, AFailedBuildStoresNothing) {
  EXPECT_THROW(cache_.get({"key"}, []() -> std::string { throw std::runtime_error("no"); }),
               std::runtime_error);
  EXPECT_TRUE(folder_.files().empty());
}

TEST_F(KernelCacheTest, ThreadsShareIt) {
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 100; ++i)
        has(cache_, {std::to_string(i)}, std::string(20'000, static_cast<char>(i)));
    });
  }
}

TEST(BuildId, BelongsToTheObjectThatHoldsTheAddress) {
  const std::string ours = build_id(&kCapacity);
  EXPECT_GE(ours.size(), 8U);
  EXPECT_NE(build_id(stdout), ours);
  EXPECT_EQ(build_id(nullptr), "");
}

}  // namespace
}  // namespace lanework::runtime
