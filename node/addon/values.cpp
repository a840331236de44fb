#include "values.h"

#include <cmath>

#include "objects.h"

namespace lanework::node {
namespace {

template <typename Element>
std::span<Element> read_elements(napi_env env, napi_value value, napi_typedarray_type wanted) {
  napi_typedarray_type type = napi_int8_array;
  size_t count = 0;
  void* data = nullptr;
  expect(napi_get_typedarray_info(env, value, &type, &count, &data, nullptr, nullptr),
         "a typed array is needed");
  if (type != wanted) throw Misuse{"the typed array is of another type"};
  return {static_cast<Element*>(data), count};
}

}  // namespace

void expect(napi_status status, const char* message) {
  if (status != napi_ok) throw Misuse{message};
}

std::string copy(WGPUStringView view) {
  if (!view.data) return {};
  return view.length == WGPU_STRLEN ? std::string(view.data) : std::string(view.data, view.length);
}

double Numbers::real() {
  if (rest_.empty()) throw Misuse{"the list of numbers is too short"};
  const double first = rest_.front();
  rest_ = rest_.subspan(1);
  return first;
}

int64_t Numbers::whole() {
  const double value = real();
  if (!(std::abs(value) <= 0x1p53)) throw Misuse{"an integer is needed"};
  return static_cast<int64_t>(value);
}

int64_t read_integer(napi_env env, napi_value value) {
  int64_t integer = 0;
  expect(napi_get_value_int64(env, value, &integer), "a number is needed");
  return integer;
}

Text read_text(napi_env env, napi_value value) {
  size_t length = 0;
  if (napi_get_value_string_utf8(env, value, nullptr, 0, &length) != napi_ok) return {};
  std::string text(length, '\0');
  if (length != 0) napi_get_value_string_utf8(env, value, text.data(), length + 1, nullptr);
  return {std::move(text)};
}

Numbers read_numbers(napi_env env, napi_value value) {
  const std::span all = read_elements<const double>(env, value, napi_float64_array);
  const auto count = Numbers(all).integer<size_t>();
  if (count >= all.size()) throw Misuse{"the list of numbers is too short"};
  return Numbers(all.subspan(1, count));
}

Bytes read_bytes(napi_env env, napi_value value) {
  return read_elements<std::byte>(env, value, napi_uint8_array);
}

napi_value undefined(napi_env env) {
  napi_value made = nullptr;
  napi_get_undefined(env, &made);
  return made;
}

napi_value string(napi_env env, std::string_view text) {
  napi_value made = nullptr;
  return napi_create_string_utf8(env, text.data(), text.size(), &made) == napi_ok ? made : undefined(env);
}

napi_value array(napi_env env, const std::vector<napi_value>& elements) {
  napi_value made = nullptr;
  napi_create_array(env, &made);
  for (uint32_t i = 0; i < elements.size(); ++i) napi_set_element(env, made, i, elements[i]);
  return made;
}

}  // namespace lanework::node
