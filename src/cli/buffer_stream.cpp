#include "cli/buffer_stream.h"

#include <algorithm>

namespace lanework::cli {
namespace {

constexpr uint64_t kWindowBytes = 1 << 20;

}  // namespace

BufferWriter::BufferWriter(const Device& device, uint64_t size)
    : buffer_(device, size), window_(std::min(size, kWindowBytes)) {}

void BufferWriter::move_to(uint64_t offset) {
  buffer_.write(begin_, window_);
  written_ = std::max(written_, begin_ + window_.size());
  begin_ = offset;
  window_.assign(std::min(buffer_.size() - offset, kWindowBytes), std::byte{0});
  if (offset < written_)
    buffer_.read(offset, std::span(window_).first(std::min(written_ - offset, window_.size())));
}

void BufferWriter::put_all(uint64_t size, const std::function<void(std::span<std::byte>)>& fill) {
  for (uint64_t offset = 0; offset < size; offset += kWindowBytes) {
    const auto piece = static_cast<uint32_t>(std::min(size - offset, kWindowBytes));
    fill({at(offset, piece), piece});
  }
}

Buffer BufferWriter::finish() {
  move_to(buffer_.size());
  return buffer_;
}

void BufferReader::move_to(uint64_t offset) {
  begin_ = offset;
  window_.resize(std::min(buffer_.size() - offset, kWindowBytes));
  buffer_.read(offset, window_);
}

void BufferReader::get_all(uint64_t size, const std::function<void(std::span<const std::byte>)>& take) {
  for (uint64_t offset = 0; offset < size; offset += kWindowBytes) {
    take(at(offset, static_cast<uint32_t>(std::min(size - offset, kWindowBytes))));
  }
}

}  // namespace lanework::cli
