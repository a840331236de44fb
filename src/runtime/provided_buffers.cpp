#include "runtime/provided_buffers.h"

#include <fmt/format.h>

#include <cstdio>

namespace lanework::runtime {

Buffer Globals::on(const Device& device, const ir::Variable& global) {
  const std::scoped_lock lock(mutex_);
  const std::pair key(std::string(device.name()), global.binding);
  if (const auto known = buffers_.find(key); known != buffers_.end()) return known->second;
  std::vector<std::byte> bytes(global.type->size);
  global.initializer.store(bytes.data());
  return buffers_.emplace(key, Buffer::from(device, bytes)).first->second;
}

std::string deliver(const ir::Log& log, const Buffer& contents, Workgroups workgroups, const Source& source) {
  uint64_t claimed = 0;
  contents.read(0, std::as_writable_bytes(std::span(&claimed, 1)));
  std::vector<uint64_t> words(std::min<uint64_t>(log.first_record() + claimed, log.words()));
  contents.read(0, std::as_writable_bytes(std::span(words)));
  const std::string text = log.printed(words);
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);

  std::string message;
  for (const ir::Log::Failure& failure : log.failures(words)) {
    const Position place = source.position(failure.message->span.begin);
    message +=
        fmt::format("{}{}:{}: in block {},{},{}, {}", message.empty() ? "" : "\n", place.file, place.line,
                    failure.block % workgroups.x, failure.block / workgroups.x % workgroups.y,
                    failure.block / workgroups.x / workgroups.y, failure.description());
  }
  return message;
}

}  // namespace lanework::runtime
