// How the cpu device shares a dispatch among threads, and what it leaves behind.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <fstream>
#include <set>
#include <thread>

#include "runtime/backend.h"
#include "runtime/cpu/schedule/bands.h"
#include "runtime/cpu/schedule/shares.h"
#include "runtime/cpu/workers.h"
#include "support/run.h"
#include "support/scratch_folder.h"

namespace lanework::cpu {
namespace {

using Words = std::vector<uint32_t>;

TEST(Shares, GiveEachNumberOnceToAnyNumberOfThreads) {
  for (const uint64_t total : {1, 2, 7, 1000, 12'345}) {
    for (const uint32_t count : {1, 3, 16}) {
      Shares shares(total, count, count);
      std::vector<std::atomic<int>> taken(total);
      const auto take_all = [&](uint32_t share) {
        while (const auto chunk = shares.take(share)) {
          for (uint64_t i = chunk->first; i < chunk->end; ++i) ++taken[i];
        }
      };
      {
        const std::jthread first(take_all, 1);
        const std::jthread second(take_all, 20);
      }
      EXPECT_FALSE(shares.is_any_left());
      EXPECT_EQ(std::count(taken.begin(), taken.end(), 1), total) << total << " in " << count;
    }
  }
}

TEST(Shares, KeepAThreadOnItsOwnNeighboursInShrinkingChunks) {
  Shares shares(3000, 3, 1);
  uint32_t share = 1;
  Shares::Chunk last{0, 1000};
  while (last.end < 2000) {
    const Shares::Chunk chunk = shares.take(share).value_or(Shares::Chunk{});
    ASSERT_EQ(chunk.first, last.end);
    ASSERT_LE(chunk.end - chunk.first, last.end - last.first);
    last = chunk;
  }
  EXPECT_EQ(last.first, 1999);
  EXPECT_EQ(shares.take(share).value_or(Shares::Chunk{}).first, 2000);
}

/// Returns only once every thread has come.
void meet_on_every_core() {
  std::atomic<uint32_t> arrived = 0;
  run_on_workers(core_count(), [&](uint32_t) {
    for (++arrived; arrived < core_count();) std::this_thread::yield();
  });
}

TEST(Workers, ComeWhetherAwakeOrAsleepAndAfterAFork) {
  for (int i = 0; i < 50; ++i) {
    meet_on_every_core();
    std::this_thread::sleep_for(std::chrono::microseconds(10 * i));
  }
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet_on_every_core();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST(Workers, AreWaitedForButNeverNeeded) {
  for (int i = 0; i < 2000; ++i) {
    std::atomic<int> inside = 0;
    std::atomic<int> callers = 0;
    run_on_workers(core_count(), [&](uint32_t thread) {
      ++inside;
      if (thread == 0) ++callers;
      if (i % 100 == 0) std::this_thread::sleep_for(std::chrono::microseconds(thread == 0 ? 100 : 1000));
      --inside;
    });
    ASSERT_EQ(inside, 0);
    ASSERT_EQ(callers, 1);
  }
}

Kernel kernel_of(const std::string& declarations, const std::string& size, const std::string& body) {
  const std::string source = "@group(0) @binding(0) var<storage, read_write> out: array<atomic<u32>>;" +
                             declarations + "@compute @workgroup_size(" + size + R"()
      fn main(@builtin(global_invocation_id) gid: vec3u, @builtin(local_invocation_index) lid: u32,
              @builtin(global_invocation_index) flat: u32) {)" +
                             body + "}";
  return Kernel(Device("cpu"), Module::from_wgsl(source), {.cache = false});
}

// Each dispatch is planned from the time that the one before took, which here is a poor guide.
TEST(Dispatch, RunsEachInvocationOnceWhateverWasExpected) {
  const Kernel kernel = kernel_of("", "2", R"(
    var x = flat | 1;
    for (var i = atomicLoad(&out[0]); i > 0; i--) { x *= x + 2; }
    atomicAdd(&out[flat + 1], x & 1);)");
  for (const auto& [steps, workgroups] :
       std::initializer_list<std::pair<uint32_t, Workgroups>>{{0, {1}},
                                                              {0, {70, 3, 2}},
                                                              {20'000, {70, 3, 2}},
                                                              {0, {1, 500}},
                                                              {0, {50'001}},
                                                              {3000, {17, 1, 9}}}) {
    Words words(1 + 2 * workgroups.x * workgroups.y * workgroups.z + 8);
    words[0] = steps;
    const Buffer out = Buffer::from(Device("cpu"), words);
    kernel.dispatch(workgroups, {{"out", out}});
    std::fill(words.begin() + 1, words.end() - 8, 1);
    EXPECT_EQ(out.to_vector<uint32_t>(), words) << steps << " steps";
  }
}

TEST(Dispatch, NeitherSeesNorChangesTheCallersRounding) {
  const Kernel kernel = kernel_of("", "1", R"(
    let x = bitcast<f32>(atomicLoad(&out[flat]));
    atomicStore(&out[flat], bitcast<u32>((x + 1e-20) / 3));)");
  const Buffer out = Buffer::from(Device("cpu"), std::vector<float>(100'000, 1));
  // Workers start with their creator's state, so a child makes them afresh.
  const pid_t child = fork();
  if (child == 0) {
    std::fesetround(FE_UPWARD);
    std::feclearexcept(FE_ALL_EXCEPT);
    kernel.dispatch({100'000}, {{"out", out}});
    const bool is_kept = std::fegetround() == FE_UPWARD;
    _exit(is_kept && out.to_vector<uint32_t>() == Words(100'000, 0x3EAAAAAB) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

#if defined(__x86_64__)
TEST(Dispatch, KeepsSubnormalsThoughTheCallerFlushesThem) {
  constexpr uint32_t kFlushes = 0x8040;
  const Kernel kernel =
      kernel_of("", "1", "atomicStore(&out[flat], bitcast<u32>(bitcast<f32>(atomicLoad(&out[flat])) * 3));");
  const Buffer out = Buffer::from(Device("cpu"), Words(1000, 1));
  const uint32_t before = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(before | kFlushes);
  kernel.dispatch({1000}, {{"out", out}});
  const uint32_t after = __builtin_ia32_stmxcsr();
  __builtin_ia32_ldmxcsr(before);
  EXPECT_EQ(after & kFlushes, kFlushes);
  EXPECT_EQ(out.to_vector<uint32_t>(), Words(1000, 3));
}
#endif

uint64_t peak_kibibytes_since_reset() {
  std::ifstream status("/proc/self/status");
  uint64_t kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  std::ofstream("/proc/self/clear_refs") << "5";
  return kibibytes;
}

// With memory for each workgroup this would take 320 MiB, and with one lot for all the sums would be wrong.
TEST(Dispatch, HasScratchMemoryForEachThreadNotEachWorkgroup) {
  const Kernel kernel = kernel_of("var<workgroup> tile: array<u32, 4096>;", "64", R"(
    var own: array<u32, 64>;
    let group = flat / 64;
    own[group % 64] = 1;
    for (var i = lid; i < 4096; i += 64) { tile[i] += group; }
    workgroupBarrier();
    atomicAdd(&out[0], own[group % 64] + own[(group + 1) % 64] + tile[4095 - lid * 64] - group);)");
  const Buffer out(Device("cpu"), 4);
  kernel.dispatch({100}, {{"out", out}});
  peak_kibibytes_since_reset();
  const uint64_t before = peak_kibibytes_since_reset();
  kernel.dispatch({10'000}, {{"out", out}});
  EXPECT_LT(peak_kibibytes_since_reset(), before + 4096 + uint64_t{256} * core_count());
  EXPECT_EQ(out.to_vector<uint32_t>(), Words{64 * 10'100});
}

TEST(HostMemory, StartsEqualBuffersOnDifferentCacheSets) {
  std::vector<std::unique_ptr<runtime::Memory>> buffers;
  std::set<uintptr_t> lines;
  for (int i = 0; i < 16; ++i) {
    const auto address =
        reinterpret_cast<uintptr_t>(buffers.emplace_back(runtime::allocate_on_host(4 << 20))->address());
    EXPECT_EQ(address % 64, 0);
    EXPECT_LT(address % (2 << 20), 128 << 10) << "the first huge page is mostly wasted";
    lines.insert(address % 4096);
  }
  EXPECT_EQ(lines.size(), 16);
}

TEST(Bands, NumberEveryWorkgroupOnce) {
  constexpr uint64_t kWidth = 7;
  constexpr uint64_t kHeight = 3;
  for (uint64_t band_width = 1; band_width <= kWidth; ++band_width) {
    const cpu::Bands bands(kWidth, kHeight, band_width);
    std::vector<int> visits(kWidth * kHeight * 2);
    for (uint64_t number = 0; number < visits.size(); ++number) {
      const auto [x, y, z, count] = bands.run_from(number);
      ++visits.at((z * kHeight + y) * kWidth + x);
      EXPECT_EQ(x + count, std::min((x / band_width + 1) * band_width, kWidth));
    }
    EXPECT_EQ(visits, std::vector(visits.size(), 1));
  }
}

TEST(Bands, AreCutOnlyWhereAStripWouldStayInTheCache) {
  const auto for_square = [](uint64_t n) {
    return cpu::count_bands({.slot = 0, .width = 32}, 4 * n * n, n / 8, 2, 512 << 10);
  };
  EXPECT_EQ(for_square(64), 1);
  EXPECT_EQ(for_square(512), 8);
  EXPECT_EQ(for_square(1024), 1);
  EXPECT_EQ(for_square(2000), 30);
}

std::optional<uint32_t> quota_with(std::initializer_list<std::pair<const char*, const char*>> files) {
  const test::ScratchFolder root;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories((root.path() / name).parent_path());
    std::ofstream(root.path() / name) << text;
  }
  return cores_in_quota(root.path());
}

TEST(Cores, KeepToTheLeastQuotaOfACgroupAndThoseAbove) {
  EXPECT_EQ(quota_with({}), std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/\n"}, {"sys/fs/cgroup/cpu.max", "max 100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "0::/a/b\n"},
                        {"sys/fs/cgroup/a/cpu.max", "250000 100000\n"},
                        {"sys/fs/cgroup/a/b/cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/unseen\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "50000\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            1);
  EXPECT_EQ(quota_with({{"proc/self/cgroup", "4:cpu:/\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                        {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
}

}  // namespace
}  // namespace lanework::cpu
