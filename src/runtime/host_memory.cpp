#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "runtime/backend.h"

namespace lanework::runtime {
namespace {

constexpr std::align_val_t kAlignment{64};

/// From here on memory is mapped, so that it comes zeroed and costs nothing until it is touched.
constexpr uint64_t kMappedFrom = 256 << 10;

class HostMemory final : public Memory {
 public:
  explicit HostMemory(uint64_t size) : size_(size) {
    if (size < kMappedFrom) {
      bytes_ = static_cast<std::byte*>(operator new(size, kAlignment));
      std::memset(bytes_, 0, size);
      return;
    }
    void* pages = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    madvise(pages, size, MADV_HUGEPAGE);  // Kernels stride through buffers, which small pages make slow.
    bytes_ = static_cast<std::byte*>(pages);
  }

  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  ~HostMemory() override {
    if (size_ < kMappedFrom) {
      operator delete(bytes_, kAlignment);
    } else {
      munmap(bytes_, size_);
    }
  }

  void* address() const override { return bytes_; }

  void read(uint64_t offset, std::span<std::byte> destination) const override {
    std::copy_n(bytes_ + offset, destination.size(), destination.begin());
  }

  void write(uint64_t offset, std::span<const std::byte> source) override {
    std::ranges::copy(source, bytes_ + offset);
  }

 private:
  uint64_t size_;
  std::byte* bytes_ = nullptr;
};

}  // namespace

std::unique_ptr<Memory> allocate_on_host(uint64_t size) { return std::make_unique<HostMemory>(size); }

}  // namespace lanework::runtime
