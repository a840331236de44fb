#include "random/compare.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>
#include <sstream>

#include "host/layout.h"
#include "random/dice.h"
#include "random/generate.h"
#include "support/export.h"
#include "support/fenced_kernel.h"

namespace lanework::random {
namespace {

using test::Buffers;
using test::Bytes;

/// Returns the text that follows the first `// WORD ` at or after `from`.
std::istringstream comment(const std::string& source, const std::string& word, size_t from = 0) {
  const std::string lead = "// " + word + " ";
  const size_t found = source.find(lead, from);
  if (found == std::string::npos) throw std::runtime_error("no comment gives the " + word);
  return std::istringstream(source.substr(found + lead.size(), 64));
}

uint64_t number_in_comment(const std::string& source, const std::string& word, size_t from = 0) {
  uint64_t number = 0;
  comment(source, word, from) >> number;
  return number;
}

Bits any_value(Dice& dice, Scalar scalar) {
  if (is_integer(scalar)) {
    const auto any = [&] {
      return bits_in(scalar) == 64 ? Bits{dice.word()} << 32 ^ dice.below(UINT32_MAX) : dice.word();
    };
    const Bits edge = dice.one_of({Bits{0}, sign_bit(scalar) - 1, sign_bit(scalar), all_ones(scalar)});
    return dice.one_of<Bits>(
        {dice.below(8), dice.below(300), Bits{dice.below(300)} - 150, any(), any(), edge});
  }
  const double odd =
      dice.one_of<double>({0.0, -0.0, 1e-40, -3e-6, 65504, 3e9, -1e30, INFINITY, -INFINITY, NAN});
  const double ordinary = dice.one_of({dice.below(33) / 2.0 - 8, dice.word() / 0x1p29 - 4});
  const double value = dice.percent(3) ? odd : ordinary;
  return bits_of(scalar, value);
}

uint32_t any_size(Dice& dice) {
  return dice.one_of({dice.below(5), 1U << dice.below(7), dice.below(kLargestSize + 1)});
}

/// Returns a binding's declaration, from its name to the end of the line.
std::string declaration_of(const Binding& binding, const std::string& source) {
  const size_t start = source.find((binding.type->is_untyped ? "Buffer " : "> ") + binding.name +
                                   (test::is_hlsl(source) ? ";" : ":"));
  return source.substr(start, source.find('\n', start) - start);
}

uint64_t length_in_comment(const Binding& binding, const std::string& source) {
  return test::runtime_array_of(*binding.type) ? number_in_comment(declaration_of(binding, source), "length")
                                               : 0;
}

test::Views views_in_comments(const Module& module, const std::string& source) {
  test::Views views;
  for (const Binding& binding : module.bindings()) {
    const std::string declaration = declaration_of(binding, source);
    if (declaration.find("// view ") == std::string::npos) continue;
    test::View& view = views[binding.name];
    comment(declaration, "view") >> view.owner >> view.offset;
    view.offset *= binding.type->stride;
  }
  return views;
}

Module module_of(const std::string& source) {
  return test::is_hlsl(source) ? Module::from_hlsl(source) : Module::from_wgsl(source);
}

Bytes contents_of(const Binding& binding, uint64_t length, uint64_t seed) {
  uint64_t size = binding.type->size;
  if (const Type* array = test::runtime_array_of(*binding.type)) {
    const uint64_t offset = array == binding.type.get() ? 0 : binding.type->members.back().offset;
    const uint64_t unit = array->stride % 4 == 0 ? 4 : 2;
    size = std::max(size, (offset + length * array->stride + unit - 1) / unit * unit);
  }
  for (const char letter : binding.name) seed = seed * 131 + letter;
  Dice dice(seed);
  Bytes bytes(size, std::byte{0xCD});  // Padding must be left alone.
  host::for_each_scalar(
      *binding.type, host::length_in(*binding.type, size), [&](uint64_t offset, Scalar scalar) {
        const Bits bits = binding.name == "sizes" ? any_size(dice) : any_value(dice, scalar);
        std::memcpy(&bytes[offset], &bits, size_of(scalar));
      });
  return bytes;
}

void unify_nans(const Type& type, Bytes& bytes) {
  host::for_each_scalar(type, host::length_in(type, bytes.size()), [&](uint64_t offset, Scalar scalar) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[offset], size_of(scalar));
    if (std::isnan(to_double(scalar, bits))) std::memset(&bytes[offset], 0xFF, size_of(scalar));
  });
}

std::string difference(const Buffers& expected, const Buffers& actual) {
  for (const auto& [name, bytes] : expected) {
    if (bytes == actual.at(name)) continue;
    const auto right = test::values_of<uint32_t>(bytes);
    const auto found = test::values_of<uint32_t>(actual.at(name));
    size_t first = right.size();
    size_t count = 0;
    for (size_t i = 0; i < right.size(); ++i) {
      if (right[i] != found[i] && count++ == 0) first = i;
    }
    if (count == 0) return name + " differs in its last two bytes";
    return fmt::format("{} differs in {} of {} words; word {} is {:#010x}, not {:#010x}", name, count,
                       right.size(), first, found[first], right[first]);
  }
  return {};
}

class Trial {
 public:
  Trial(const std::string& source, const Subject& subject)
      : source_(source), module_(module_of(source)), seed_(number_in_comment(source, "seed")) {
    if (subject.device != "cuda") subgroup_size_ = number_in_comment(source, "subgroup_size");
    Round plain;
    // The export languages do not allow aliased bindings.
    if (subject.export_to.empty()) plain.views = views_in_comments(module_, source);
    for (const Binding& binding : module_.bindings())
      plain.inputs[binding.name] = contents_of(binding, length_in_comment(binding, source), seed_);
    if (source.find(kRound) != std::string::npos) {
      add_rounds(plain);
    } else {
      comment(source, "workgroups") >> plain.workgroups.x >> plain.workgroups.y >> plain.workgroups.z;
      rounds_.push_back(std::move(plain));
    }
    // WebGPU and Direct3D bind whole words, so the original too gets an even number of f16.
    if (subject.export_to.empty()) return;
    for (Round& round : rounds_) {
      for (auto& [name, bytes] : round.inputs) bytes.resize((bytes.size() + 3) / 4 * 4);
    }
  }

  std::vector<Buffers> run(const Subject& subject) const {
    const ir::CompileOptions options{.strict = true, .subgroup_size = subgroup_size_, .lanes = subject.lanes};
    std::optional<test::FencedKernel> kernel;
    if (subject.export_to.empty()) kernel.emplace(subject.device, source_, options);
    std::vector<Buffers> results;
    for (const Round& round : rounds_) {
      // Alternate thread counts. One thread checks the precondition on whole rows of workgroups, whereas
      // several get ranges that start anywhere.
      Buffers& buffers = results.emplace_back(
          kernel ? kernel->run(round.inputs, round.workgroups, results.size() % 2, round.views)
                 : test::run_export(subject.export_to, module_, round.inputs, round.workgroups,
                                    {.strict = true, .subgroup_size = subgroup_size_}));
      for (const Binding& binding : module_.bindings()) {
        if (binding.writable) unify_nans(*binding.type, buffers.at(binding.name));
      }
    }
    return results;
  }

  const std::vector<Round>& rounds() const { return rounds_; }
  const std::string& label(size_t round) const { return rounds_[round].label; }

 private:
  static constexpr std::string_view kRound = "// round ";

  void add_rounds(Round round) {
    constexpr std::string_view kOff = "probing = false";
    const test::FencedKernel probe(
        "interp", std::string(source_).replace(source_.find(kOff), kOff.size(), "probing = true"));
    std::ranges::fill(round.inputs.at("reach"), std::byte{0});
    std::istringstream lines(source_);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(kRound)) continue;
      std::istringstream words(line.substr(kRound.size()));
      std::string with;
      words >> round.workgroups.x >> round.workgroups.y >> round.workgroups.z >> with;
      round.inputs["p"] = test::bytes_of(std::vector(std::istream_iterator<uint32_t>(words), {}));
      rounds_.push_back(fitted(round, probe));
    }
  }

  /// Sizes each array near the highest index that the dispatch, or its first workgroups, access. That
  /// exercises the boundary cases of bounds checks.
  Round fitted(Round round, const test::FencedKernel& probe) const {
    Dice dice(seed_ * 131 + rounds_.size());
    Workgroups probed = round.workgroups;
    if (dice.percent(35)) probed.x = dice.between(1, probed.x);
    const auto reach = test::values_of<uint32_t>(probe.run(round.inputs, probed).at("reach"));
    round.label = fmt::format(", in round {} with lengths", rounds_.size());
    for (const Binding& binding : module_.bindings()) {
      if (!test::runtime_array_of(*binding.type)) continue;
      Dice own(seed_ * 131 + rounds_.size() * 1000 + binding.binding);
      const uint32_t needed = std::max(binding.binding < reach.size() ? reach[binding.binding] : 0, 2U);
      const uint32_t length = own.one_of({needed, needed, needed - 1, needed - 1, needed + own.below(40),
                                          2 * needed, own.between(needed / 2, needed)});
      round.inputs[binding.name] = contents_of(binding, length, seed_);
      round.label += fmt::format(" {}={}", binding.name, length);
    }
    return round;
  }

  std::string source_;
  Module module_;
  uint64_t seed_;
  uint32_t subgroup_size_ = 32;
  std::vector<Round> rounds_;
};

/// Replaces inclusive scans by exclusive ones, the only kind in HLSL. The export emulates an inclusive scan
/// by adding the lane's own value last, so floats would round differently.
std::string with_exclusive_scans(std::string source) {
  for (size_t at = 0; (at = source.find("subgroupInclusive", at)) != std::string::npos;)
    source.replace(at, std::strlen("subgroupIn"), "subgroupEx");
  return source;
}

std::string verdict_on(const Trial& trial, const Subject& subject, const std::vector<Buffers>& expected) {
  try {
    const std::vector<Buffers> actual = trial.run(subject);
    for (size_t round = 0; round < actual.size(); ++round) {
      const std::string found = difference(expected[round], actual[round]);
      if (!found.empty()) return found + trial.label(round);
    }
    return {};
  } catch (const std::exception& error) {
    return std::string("failed: ") + error.what();
  }
}

}  // namespace

std::vector<Round> rounds_of(const std::string& source) { return Trial(source, {"cuda"}).rounds(); }

std::vector<Subject> subjects_of(const std::string& device) {
  if (device != "cpu") return {{device}};
  std::vector<Subject> subjects;
  for (const std::string& set : test::instruction_sets()) subjects.push_back({"cpu:" + set});
  for (const uint32_t lanes : {4, 8, 16}) subjects.push_back({subjects[0].device, lanes});
  return subjects;
}

uint32_t subgroup_size_of(const std::string& source) { return number_in_comment(source, "subgroup_size"); }

std::string describe(const Subject& subject) {
  if (!subject.export_to.empty()) return subject.export_to + " export: ";
  return fmt::format("{}{}: ", subject.device,
                     subject.lanes == 0 ? "" : fmt::format(" at {} lanes", subject.lanes));
}

std::string first_error(const std::string& source) {
  const Device device("interp");
  const Kernel kernel(device, module_of(source), {.subgroup_size = subgroup_size_of(source)});
  for (const Round& round : rounds_of(source)) {
    std::vector<Argument> arguments;
    Buffers inputs = round.inputs;
    for (const auto& [name, own] : round.inputs) {
      const auto [owner, offset] = round.views.contains(name) ? round.views.at(name) : test::View{name};
      arguments.push_back(
          {name, Buffer::wrap(device, inputs.at(owner).data() + offset, inputs.at(owner).size() - offset)});
    }
    if (const CheckReport report = kernel.check(round.workgroups, arguments); report.has_errors())
      return report.findings[0].text;
  }
  return {};
}

std::string compare(const std::string& source, const std::vector<Subject>& subjects) {
  try {
    const Trial trial(subjects.front().export_to == "hlsl" ? with_exclusive_scans(source) : source,
                      subjects.front());
    const std::vector<Buffers> expected = trial.run({"interp"});
    for (const Subject& subject : subjects) {
      const std::string verdict = verdict_on(trial, subject, expected);
      if (!verdict.empty()) return describe(subject) + verdict;
    }
    return {};
  } catch (const std::exception& error) {
    return std::string(kUnsound) + error.what();
  }
}

}  // namespace lanework::random
