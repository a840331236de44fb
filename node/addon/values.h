// Reads and creates plain JavaScript values. Reading never runs user code.
#pragma once

#include <node_api.h>
#include <webgpu.h>

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lanework::node {

/// Throws a Misuse unless the status is good.
void expect(napi_status status, const char* message);

/// A string or undefined.
struct Text {
  std::optional<std::string> text;

  operator WGPUStringView() const {
    return text ? WGPUStringView{text->data(), text->size()} : WGPUStringView{nullptr, WGPU_STRLEN};
  }
};

std::string copy(WGPUStringView view);

/// A list of numbers, which comes as a Float64Array that starts with their count.
class Numbers {
 public:
  explicit Numbers(std::span<const double> rest) : rest_(rest) {}

  bool empty() const { return rest_.empty(); }
  double real();
  /// As with any integer argument, -1 becomes all ones, which webgpu.h takes as "not given".
  template <typename T>
  T integer() {
    return static_cast<T>(whole());
  }

 private:
  int64_t whole();

  std::span<const double> rest_;
};

/// The contents of a Uint8Array.
using Bytes = std::span<std::byte>;

int64_t read_integer(napi_env env, napi_value value);
Text read_text(napi_env env, napi_value value);
Numbers read_numbers(napi_env env, napi_value value);
Bytes read_bytes(napi_env env, napi_value value);

napi_value undefined(napi_env env);
napi_value string(napi_env env, std::string_view text);
napi_value array(napi_env env, const std::vector<napi_value>& elements);

napi_value number(napi_env env, auto value) {
  napi_value made = nullptr;
  napi_create_int64(env, static_cast<int64_t>(value), &made);
  return made;
}

}  // namespace lanework::node
