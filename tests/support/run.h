// Runs a kernel over bytes, through the public API.
#pragma once

#include <cstddef>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "lanework/lanework.h"

namespace lanework::test {

using Bytes = std::vector<std::byte>;

/// Buffer contents, keyed by a variable's name or "GROUP:BINDING".
using Buffers = std::map<std::string, Bytes>;

template <typename T>
Bytes bytes_of(const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {bytes.begin(), bytes.end()};
}

template <typename T>
std::vector<T> values_of(const Bytes& bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(T));
  return values;
}

/// The run-time sized array that a type is or ends in, if any.
const Type* runtime_array_of(const Type& type);

/// Runs one dispatch, and returns the buffers. Throws if the kernel changed a read-only buffer, or the guard
/// bytes that follow each fixed-size buffer. Buffers that the entry point does not use are returned
/// unchanged. Textures and samplers go in `arguments`.
Buffers run(const Device& device, const Module& module, Buffers buffers, Workgroups workgroups = {},
            KernelOptions options = {}, const DispatchOptions& dispatch = {},
            std::vector<Argument> arguments = {});

/// Why the machine lacks a device; empty if it has it.
std::string why_absent(const std::string& device);

}  // namespace lanework::test
