#include "support/run.h"

#include <algorithm>
#include <stdexcept>

namespace lanework::test {
namespace {

constexpr size_t kGuardBytes = 256;
constexpr std::byte kGuard{0xA5};

const Binding* find_used(const Module& module, const EntryPoint& entry, const Target& target) {
  for (const uint32_t index : entry.bindings) {
    if (target.matches(module.bindings()[index])) return &module.bindings()[index];
  }
  return nullptr;
}

struct GuardedBuffer {
  const Binding* binding;
  Bytes* contents;
  Buffer buffer;
};

GuardedBuffer upload(const Device& device, const Binding& binding, Bytes& contents) {
  // A run-time sized array gets no guard bytes, because they would change its length.
  const size_t guard = runtime_array_of(*binding.type) != nullptr ? 0 : kGuardBytes;
  const Buffer buffer(device, contents.size() + guard);
  buffer.write(0, contents);
  buffer.write(contents.size(), Bytes(guard, kGuard));
  return {&binding, &contents, buffer};
}

void download(const GuardedBuffer& guarded) {
  Bytes after = guarded.buffer.to_vector<std::byte>();
  const std::span<const std::byte> guard = std::span(after).subspan(guarded.contents->size());
  if (std::ranges::any_of(guard, [](std::byte byte) { return byte != kGuard; })) {
    throw std::runtime_error("the kernel wrote past the end of " + guarded.binding->name);
  }
  after.resize(guarded.contents->size());
  if (!guarded.binding->writable && after != *guarded.contents) {
    throw std::runtime_error("the kernel wrote to the read-only " + guarded.binding->name);
  }
  *guarded.contents = std::move(after);
}

}  // namespace

const Type* runtime_array_of(const Type& type) {
  if (type.kind == Type::Kind::Struct) return runtime_array_of(*type.members.back().type);
  return type.kind == Type::Kind::Array && type.count == 0 ? &type : nullptr;
}

Buffers run(const Device& device, const Module& module, Buffers buffers, Workgroups workgroups,
            KernelOptions options, const DispatchOptions& dispatch, std::vector<Argument> arguments) {
  options.cache = false;
  const Kernel kernel(device, module, options);
  std::vector<GuardedBuffer> guarded;
  for (auto& [target, contents] : buffers) {
    if (const Binding* binding = find_used(module, kernel.entry_point(), target)) {
      arguments.push_back({target, guarded.emplace_back(upload(device, *binding, contents)).buffer});
    }
  }
  kernel.dispatch(workgroups, arguments, dispatch);
  for (const GuardedBuffer& buffer : guarded) download(buffer);
  return buffers;
}

std::string why_absent(const std::string& device) {
  try {
    const Device opened(device);
    return {};
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::Unavailable) throw;
    return error.what();
  }
}

}  // namespace lanework::test
