// What Tint makes of its own WGSL tests.
#include <bit>
#include <cmath>
#include <random>

#include "base/scalar.h"
#include "front/hlsl/compile.h"
#include "support/corpus.h"
#include "support/run.h"
#include "support/shared.h"

namespace lanework::test {
namespace {

using nlohmann::json;

bool mentions(const json& item, std::string_view word) {
  return item["source"].get_ref<const std::string&>().find(word) != std::string::npos;
}

TEST(HlslCorpus, IsAccepted) {
  FIND_SHARED_OR_SKIP(path, "conformance/hlsl_valid.jsonl");
  const std::vector<json> cases = cases_in(path);
  for (const json& item : cases) {
    const std::string error = error_of(item["source"]);
    const bool is_for_a_wave_size = error.starts_with("this entry point cannot run in waves");
    EXPECT_EQ(is_for_a_wave_size ? "" : error, "") << item["name"];
  }
}

template <typename Visit>
void for_each_scalar(const Type& type, uint64_t offset, uint64_t size, const Visit& visit) {
  for (const Type::Member& member : type.members)
    for_each_scalar(*member.type, offset + member.offset, size, visit);
  if (!type.element) return type.members.empty() ? visit(type.scalar, offset) : void();
  const uint64_t count = type.count != 0 ? type.count : (size - offset) / type.stride;
  for (uint64_t i = 0; i < count; ++i) for_each_scalar(*type.element, offset + i * type.stride, size, visit);
}

/// Small numbers that are not zero. Integers often serve as indices, and what lies past an array differs.
Bytes seeded(const Type& type, std::mt19937& random) {
  const Type* array = runtime_array_of(type);
  Bytes bytes((type.size + (array ? 8 * array->stride : 0) + 15) / 16 * 16, std::byte{0x3C});
  for_each_scalar(type, 0, bytes.size(), [&](ScalarType scalar, uint64_t offset) {
    const float number = static_cast<float>(random() % 64) / 8 - 3.9375F;
    const uint32_t bits = scalar == ScalarType::F16   ? bits_of(Scalar::F16, number)
                          : scalar == ScalarType::F32 ? std::bit_cast<uint32_t>(number)
                                                      : 1 + random() % 3;
    std::memcpy(&bytes[offset], &bits, scalar == ScalarType::F16 ? 2 : 4);
  });
  return bytes;
}

/// Tint spells some functions out, and folds constants in its own way, so floats may differ in the last
/// places.
void expect_alike(const Type& type, const Bytes& expected, Bytes actual) {
  for_each_scalar(type, 0, expected.size(), [&](ScalarType scalar, uint64_t offset) {
    if (scalar != ScalarType::F32 && scalar != ScalarType::F16) return;
    const size_t size = scalar == ScalarType::F16 ? 2 : 4;
    const auto number = [&](const Bytes& bytes) {
      uint32_t bits = 0;
      std::memcpy(&bits, &bytes[offset], size);
      return size == 2 ? to_float(Scalar::F16, bits) : std::bit_cast<float>(bits);
    };
    const float tolerance = (size == 2 ? 2e-3F : 1e-6F) * std::abs(number(expected));
    if (std::abs(number(expected) - number(actual)) <= tolerance)
      std::memcpy(&actual[offset], &expected[offset], size);
  });
  EXPECT_EQ(values_of<uint32_t>(actual), values_of<uint32_t>(expected));
}

/// Not if it reads out of bounds, where Tint clamps the index, or races, or never ends.
bool has_defined_result(const Module& twin, const std::string& entry, const Buffers& inputs) {
  const Device device("interp");
  std::vector<Argument> arguments;
  for (const auto& [target, bytes] : inputs) arguments.push_back({target, Buffer::from(device, bytes)});
  const CheckReport report = Kernel(device, twin, {.entry = entry})
                                 .check({}, arguments, {.timeout = std::chrono::milliseconds(200)});
  return report.finished && !report.has_errors();
}

/// Gives whether there was a result to compare.
bool compare_with_twin(const json& item, const Module& twin, const Device& device) {
  const std::string entry = item["entry"];
  std::map<std::string, const Type*> types;
  for (const uint32_t index : twin.entry_point(entry).bindings) {
    const Binding& binding = twin.bindings()[index];
    types[fmt::format("{}:{}", binding.group, binding.binding)] = binding.type.get();
  }
  std::mt19937 random(1);
  Buffers inputs;
  for (const auto& [target, type] : types) inputs[target] = seeded(*type, random);
  if (!has_defined_result(twin, entry, inputs)) return false;

  const Buffers expected = run(Device("interp"), twin, inputs, {}, {.entry = entry});
  const Buffers actual = run(device, Module::from_hlsl(item["source"]), inputs, {}, {.entry = entry});
  for (const auto& [target, type] : types) expect_alike(*type, expected.at(target), actual.at(target));
  return true;
}

/// Every so many of the cases that can write a buffer, and whose twins need nothing that lanework lacks.
void compare_with_twins(const Device& device, size_t step, size_t least) {
  FIND_SHARED_OR_SKIP(path, "conformance/hlsl_valid.jsonl");
  FIND_SHARED_OR_SKIP(twins_path, "conformance/wgsl_valid.jsonl");
  std::map<std::string, json> twins;
  for (const json& item : cases_in(twins_path)) twins[item["name"]] = item;
  size_t seen = 0;
  size_t compared = 0;
  for (const json& item : cases_in(path)) {
    const json& twin = twins.at(item["twin"]);
    if (!mentions(item, "RWByteAddressBuffer") || needs_unsupported_feature(twin) || seen++ % step != 0)
      continue;
    SCOPED_TRACE(item["name"].get<std::string>());
    EXPECT_NO_THROW(compared += compare_with_twin(item, Module::from_wgsl(twin["source"]), device) ? 1 : 0);
  }
  EXPECT_GE(compared, least) << "of " << seen;
}

TEST(HlslCorpus, AgreesWithItsWgslTwins) { compare_with_twins(Device("interp"), 1, 1880); }

TEST(HlslCorpus, ASampleAgreesOnTheCpu) { compare_with_twins(Device("cpu"), 12, 150); }

}  // namespace
}  // namespace lanework::test
