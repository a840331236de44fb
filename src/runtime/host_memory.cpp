#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <new>
#include <vector>

#include "runtime/backend.h"

namespace lanework::runtime {
namespace {

constexpr uint64_t kAlignment = 64;

/// Allocations of at least this size use mmap, whose pages are already zeroed and cost nothing until touched.
constexpr uint64_t kMappedFrom = 256 << 10;

constexpr uint64_t kHugePage = 2 << 20;

/// Returns the next allocation's start offset (cache colouring). On huge pages, equally aligned buffers would
/// map corresponding elements to the same cache sets. The step is a whole number of cache lines near the
/// golden section of both 4 KiB and 128 KiB, which spreads the offsets evenly.
uint64_t next_stagger() {
  constexpr uint64_t kStep = (12 * 64 + 25) * 64;
  static std::atomic<uint64_t> count = 0;
  return count++ * kStep % (128 << 10);
}

class HostBytes : public Memory {
 public:
  explicit HostBytes(void* address = nullptr) : bytes_(static_cast<std::byte*>(address)) {}

  void* address() const override { return bytes_; }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    std::copy_n(bytes_ + offset, destination.size(), destination.begin());
  }

  void write(uint64_t offset, std::span<const std::byte> source) override {
    std::ranges::copy(source, bytes_ + offset);
  }

 protected:
  std::byte* bytes_;
};

class HostMemory final : public HostBytes {
 public:
  explicit HostMemory(uint64_t size) {
    if (size >= kMappedFrom) {
      map(size);
      return;
    }
    // Align by hand, because an aligned allocation takes several times as long.
    heap_.resize(size + kAlignment - 1);
    bytes_ = heap_.data() + -reinterpret_cast<uintptr_t>(heap_.data()) % kAlignment;
  }

  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  ~HostMemory() override {
    if (pages_) munmap(pages_, mapped_);
  }

 private:
  /// Requests every huge page that would be at least half used, because strided accesses are slow on small
  /// pages.
  void map(uint64_t size) {
    if (size > PTRDIFF_MAX) throw std::bad_alloc();
    const uint64_t stagger = next_stagger();
    const uint64_t huge = (size + kHugePage / 2) / kHugePage * kHugePage;
    const uint64_t alignment = huge == 0 ? 1 : kHugePage;
    mapped_ = std::max(stagger + size, huge) + alignment - 1;
    pages_ = mmap(nullptr, mapped_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages_ == MAP_FAILED) throw std::bad_alloc();
    std::byte* start = static_cast<std::byte*>(pages_) + -reinterpret_cast<uintptr_t>(pages_) % alignment;
    madvise(start, huge, MADV_HUGEPAGE);
    bytes_ = start + stagger;
  }

  std::vector<std::byte> heap_;
  void* pages_ = nullptr;
  uint64_t mapped_ = 0;
};

}  // namespace

std::unique_ptr<Memory> allocate_on_host(uint64_t size) { return std::make_unique<HostMemory>(size); }

std::unique_ptr<Memory> wrap_on_host(void* address) { return std::make_unique<HostBytes>(address); }

}  // namespace lanework::runtime
