#include "runtime/cuda/upload.h"

#include <cstdint>

namespace lanework::cuda {
namespace {

constexpr std::string_view kAction = "upload a constant";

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

// This constructor delegates, so that the destructor runs if its body throws.
Upload::Upload(Context& context, Stream stream, const runtime::BoundBuffer& bytes) : Upload(context, stream) {
  if (is_capturing(driver_, stream)) {
    driver_.check(driver_.allocate(&address_, bytes.size), kAction);
    driver_.check(driver_.copy_to_device(address_, bytes.address, bytes.size, side_stream(driver_)), kAction);
    driver_.check(driver_.synchronize(side_stream(driver_)), kAction);
    return;
  }
  const bool has_pool = context.has_memory_pools();
  driver_.check(has_pool ? driver_.allocate_in_order(&address_, bytes.size, own_pool(context), stream)
                         : driver_.allocate(&address_, bytes.size),
                kAction);
  freeing_ = has_pool ? Freeing::InOrder : Freeing::AfterWaiting;
  // For pageable memory, the driver has copied the bytes by the time that this call returns.
  driver_.check(driver_.copy_to_device(address_, bytes.address, bytes.size, stream), kAction);
}

Upload::~Upload() {
  if (freeing_ == Freeing::InOrder) driver_.free_in_order(address_, stream_);
  if (freeing_ != Freeing::AfterWaiting) return;
  context_.release([&driver = driver_, stream = stream_, address = address_] {
    driver.synchronize(stream);
    driver.free(address);
  });
}

}  // namespace lanework::cuda
