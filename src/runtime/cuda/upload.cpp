#include "runtime/cuda/upload.h"

#include <cstdint>

namespace lanework::cuda {
namespace {

constexpr std::string_view kAction = "provide memory for a dispatch";

/// Returns our own memory pool. The device's default pool releases its memory at every synchronisation, which
/// makes the next allocation slow.
Pool own_pool(const Context& context) {
  static Pool pool = [&] {
    const Driver& driver = context.driver();
    const PoolProperties properties{.device = context.ordinal()};
    uint64_t kept_bytes = 32 << 20;
    Pool made = nullptr;
    driver.check(driver.create_pool(&made, &properties), kAction);
    driver.check(driver.set_pool_attribute(made, PoolAttribute::ReleaseThreshold, &kept_bytes), kAction);
    return made;
  }();
  return pool;
}

Stream side_stream(const Driver& driver) {
  static const Stream kStream = [&] {
    constexpr unsigned kNonBlocking = 1;
    Stream made{};
    driver.check(driver.create_stream(&made, kNonBlocking), kAction);
    return made;
  }();
  return kStream;
}

}  // namespace

bool is_capturing(const Driver& driver, Stream stream) {
  int status = 0;
  driver.check(driver.get_capture_status(stream, &status), "use the stream");
  return status != 0;
}

OrderedMemory::OrderedMemory(Context& context, Stream stream, uint64_t size)
    : context_(context), stream_(stream) {
  const Context::Use use(context);
  const Driver& driver = context.driver();
  is_kept_ = !context.has_memory_pools() && is_capturing(driver, stream);
  driver.check(context.has_memory_pools()
                   ? driver.allocate_in_order(&address_, size, own_pool(context), stream)
                   : driver.allocate(&address_, size),
               kAction);
}

OrderedMemory::~OrderedMemory() {
  if (is_kept_) return;
  context_.release([&context = context_, stream = stream_, address = address_] {
    const Driver& driver = context.driver();
    if (context.has_memory_pools()) return static_cast<void>(driver.free_in_order(address, stream));
    driver.synchronize(stream);
    driver.free(address);
  });
}

Upload::Upload(Context& context, Stream stream, const runtime::BoundBuffer& bytes) {
  const Driver& driver = context.driver();
  if (is_capturing(driver, stream)) {
    driver.check(driver.allocate(&address_, bytes.size), kAction);
    driver.check(driver.copy_to_device(address_, bytes.address, bytes.size, side_stream(driver)), kAction);
    driver.check(driver.synchronize(side_stream(driver)), kAction);
    return;
  }
  address_ = memory_.emplace(context, stream, bytes.size).address();
  // For pageable memory, the driver has copied the bytes by the time that this call returns.
  driver.check(driver.copy_to_device(address_, bytes.address, bytes.size, stream), kAction);
}

}  // namespace lanework::cuda
