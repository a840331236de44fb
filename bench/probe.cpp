// Measures what this machine can do, without lanework's compiler, for the benchmark's rooflines.
//
//   bench_probe copy THREADS BYTES   the bytes a second, read and written, of a copy that moves BYTES in all
//   bench_probe fma THREADS          the flops a second of f32 multiply-adds in the widest vectors

#include <sched.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <barrier>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <string_view>
#include <thread>
#include <vector>

#include "base/parse_number.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace {

/// Pins this thread to the n-th core of its affinity mask. Otherwise the scheduler may leave new threads on
/// one core for a whole measurement, which would understate the machine's peak rates.
void stay_on_core(size_t n) {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return;
  size_t seen = 0;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &cores) && seen++ != n) CPU_CLR(core, &cores);
  }
  if (n < seen) sched_setaffinity(0, sizeof(cores), &cores);
}

/// Returns the median time for `threads` threads to each run `work(thread)`. An untimed first round faults
/// the pages in.
double seconds_of(size_t threads, const std::function<void(size_t)>& work) {
  constexpr size_t kRounds = 3;
  using Clock = std::chrono::steady_clock;
  std::vector<Clock::time_point> ends;
  ends.reserve(kRounds + 1);
  std::barrier round_end(static_cast<std::ptrdiff_t>(threads),
                         [&]() noexcept { ends.push_back(Clock::now()); });
  std::vector<std::jthread> team;
  for (size_t thread = 0; thread < threads; ++thread) {
    team.emplace_back([&, thread] {
      stay_on_core(thread);
      for (size_t round = 0; round <= kRounds; ++round) {
        work(thread);
        round_end.arrive_and_wait();
      }
    });
  }
  team.clear();

  std::array<double, kRounds> times{};
  for (size_t i = 0; i < kRounds; ++i)
    times[i] = std::chrono::duration<double>(ends[i + 1] - ends[i]).count();
  std::ranges::sort(times);
  return times[kRounds / 2];
}

using Floats4 [[gnu::vector_size(16)]] = float;

/// Runs independent chains of multiply-adds, enough to fill every pipeline, and returns their flops.
template <typename Vector, size_t kChains>
[[gnu::always_inline]] inline double multiply_add() {
  constexpr size_t kSteps = 30'000'000 / kChains;
  static volatile const float kUnknown = 1e-9F;
  const Vector factor = Vector{} + kUnknown;
  Vector chains[kChains];
  for (Vector& chain : chains) chain = Vector{} + kUnknown;
  for (size_t step = 0; step < kSteps; ++step) {
#pragma GCC unroll 32
    for (size_t i = 0; i < kChains; ++i) chains[i] += chains[i] * factor;
  }
  [[maybe_unused]] volatile Vector kept{};
#pragma GCC unroll 32
  for (size_t i = 0; i < kChains; ++i) kept = chains[i];
  constexpr size_t kLanes = sizeof(Vector) / sizeof(float);
  return 2.0 * kSteps * kChains * kLanes;
}

template <typename Vector>
[[gnu::always_inline]] inline void copy_vectors(char* to, const char* from, size_t bytes) {
  // Volatile, or the compiler would call memcpy instead.
  for (size_t at = 0; at < bytes; at += sizeof(Vector)) {
    *reinterpret_cast<volatile Vector*>(to + at) = *reinterpret_cast<const Vector*>(from + at);
  }
}

void copy_by_library(char* to, const char* from, size_t bytes) { std::memcpy(to, from, bytes); }
void copy_narrow(char* to, const char* from, size_t bytes) { copy_vectors<Floats4>(to, from, bytes); }

struct Routines {
  double (*multiply_add)();
  std::vector<void (*)(char*, const char*, size_t)> copies;
};

#if defined(__x86_64__)

using Floats8 [[gnu::vector_size(32)]] = float;
using Floats16 [[gnu::vector_size(64)]] = float;

double multiply_add_sse() { return multiply_add<Floats4, 14>(); }
[[gnu::target("avx2,fma")]] double multiply_add_avx2() { return multiply_add<Floats8, 12>(); }
[[gnu::target("avx512f")]] double multiply_add_avx512() { return multiply_add<Floats16, 16>(); }

[[gnu::target("avx2")]] void copy_avx2(char* to, const char* from, size_t bytes) {
  copy_vectors<Floats8>(to, from, bytes);
}

[[gnu::target("avx512f")]] void copy_avx512(char* to, const char* from, size_t bytes) {
  copy_vectors<Floats16>(to, from, bytes);
}

[[gnu::target("avx2")]] void stream_avx2(char* to, const char* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(__m256)) {
    _mm256_stream_ps(reinterpret_cast<float*>(to + at),
                     _mm256_load_ps(reinterpret_cast<const float*>(from + at)));
  }
  _mm_sfence();
}

[[gnu::target("avx512f")]] void stream_avx512(char* to, const char* from, size_t bytes) {
  for (size_t at = 0; at < bytes; at += sizeof(__m512)) {
    _mm512_stream_ps(reinterpret_cast<float*>(to + at), _mm512_load_ps(from + at));
  }
  _mm_sfence();
}

Routines host_routines() {
  if (__builtin_cpu_supports("avx512f"))
    return {multiply_add_avx512, {copy_by_library, copy_avx512, stream_avx512}};
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return {multiply_add_avx2, {copy_by_library, copy_avx2, stream_avx2}};
  }
  return {multiply_add_sse, {copy_by_library, copy_narrow}};
}

#else

double multiply_add_neon() { return multiply_add<Floats4, 24>(); }

Routines host_routines() { return {multiply_add_neon, {copy_by_library, copy_narrow}}; }

#endif

double flops_per_second(size_t threads) {
  const auto routine = host_routines().multiply_add;
  std::vector<double> flops(threads);
  const double seconds = seconds_of(threads, [&](size_t thread) { flops[thread] = routine(); });
  return static_cast<double>(threads) * flops[0] / seconds;
}

/// Returns the bandwidth of the fastest copy routine, or zero if the allocation fails.
double bytes_per_second(size_t threads, size_t bytes) {
  constexpr size_t kPage = 4096;
  constexpr size_t kHugePage = 2 << 20;
  constexpr size_t kLeastMoved = 64 << 20;  // Small copies repeat, to amortise waking the threads.
  const size_t share = (bytes / 2 / threads / kPage + 1) * kPage;
  const size_t moved = 2 * share * threads;
  const size_t repeats = kLeastMoved / moved + 1;
  const size_t size = (moved / kHugePage + 1) * kHugePage;
  const std::unique_ptr<char, void (*)(void*)> memory(static_cast<char*>(std::aligned_alloc(kHugePage, size)),
                                                      std::free);
  if (!memory) return 0;
  madvise(memory.get(), size, MADV_HUGEPAGE);
  char* const from = memory.get();
  char* const to = from + moved / 2;
  std::memset(from, 1, moved / 2);

  double best = 0;
  for (const auto copy : host_routines().copies) {
    const double seconds = seconds_of(threads, [&](size_t thread) {
      for (size_t i = 0; i < repeats; ++i) copy(to + thread * share, from + thread * share, share);
    });
    best = std::max(best, static_cast<double>(moved * repeats) / seconds);
  }
  return best;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  const auto count = [&](size_t at) { return lanework::parse_number<size_t>(words[at]).value_or(0); };
  double rate = 0;
  if (words.size() == 2 && words[0] == "fma" && count(1) > 0) {
    rate = flops_per_second(count(1));
  } else if (words.size() == 3 && words[0] == "copy" && count(1) > 0 && count(2) > 0) {
    rate = bytes_per_second(count(1), count(2));
  } else {
    std::fputs("usage: bench_probe copy THREADS BYTES | bench_probe fma THREADS\n", stderr);
    return 2;
  }
  if (rate == 0) {
    std::fputs("bench_probe: there is not enough memory for the copy\n", stderr);
    return 2;
  }
  std::printf("%.0f\n", rate);
}
