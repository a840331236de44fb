#include "conformance/suites.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <random>
#include <sstream>

#include "base/scalar.h"
#include "support/export.h"
#include "support/object.h"
#include "support/shared.h"
#include "support/workers.h"

namespace lanework::conformance {

using Json = nlohmann::json;

struct Case {
  std::string name;
  std::string source;
  Json facts;
};

namespace {

using test::Bytes;

constexpr std::array kUnsupportedFeatures{"atomic_vec2u_min_max", "buffer_view", "immediate_address_space",
                                          "subgroup_size_control"};

// Reading.

bool lists(const Case& item, const char* key, std::string_view word) {
  if (!item.facts.contains(key)) return false;
  return std::ranges::any_of(item.facts[key],
                             [&](const Json& entry) { return entry.get<std::string_view>() == word; });
}

std::vector<Case> read_cases(const std::filesystem::path& path) {
  std::vector<Case> cases;
  if (is_directory(path)) {
    for (const auto& file : std::filesystem::directory_iterator(path)) {
      if (file.path().extension() == ".wgsl")
        cases.push_back({file.path().filename(), test::read_text(file), {}});
    }
    std::ranges::sort(cases, {}, &Case::name);
    return cases;
  }
  std::istringstream lines(test::read_text(path));
  for (std::string line; std::getline(lines, line);) {
    Json facts = Json::parse(line);
    cases.push_back({facts.at("name"), facts.at("source"), std::move(facts)});
  }
  return cases;
}

Bytes from_base64(std::string_view text, size_t size) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  Bytes bytes;
  uint32_t bits = 0;
  int count = 0;
  for (const char digit : text.substr(0, text.find('='))) {
    bits = bits << 6 | static_cast<uint32_t>(kDigits.find(digit));
    count += 6;
    if (count < 8) continue;
    count -= 8;
    bytes.push_back(static_cast<std::byte>(bits >> count));
  }
  bytes.resize(size);
  return bytes;
}

std::string target_of(const Json& buffer) {
  return fmt::format("{}:{}", buffer.at("group").get<int>(), buffer.at("binding").get<int>());
}

KernelOptions options_of(const Json& facts) {
  return {.entry = facts.at("entry"),
          .overrides = facts.value("constants", std::map<std::string, double>()),
          .cache = false};
}

const Device& device_named(const std::string& name) {
  static std::map<std::string, Device> devices;
  return devices.try_emplace(name, name).first->second;
}

// Verdicts.

/// Returns the error message if the action is rejected as invalid, or an empty string if it succeeds. Other
/// errors, such as internal ones, propagate.
template <typename Action>
std::string refusal_of(Action action) {
  try {
    action();
    return {};
  } catch (const Error& error) {
    if (error.kind() != Error::Kind::InvalidKernel && error.kind() != Error::Kind::InvalidCall) throw;
    return error.what();
  }
}

std::string check_accepted(const Case& item, const std::string& /*device*/) {
  return refusal_of([&] { Module::from_wgsl(item.source); });
}

std::string check_verdict(const Case& item, const std::string& device) {
  std::string refusal = check_accepted(item, device);
  if (!item.facts.at("valid")) return refusal.empty() ? "an invalid module was accepted" : "";
  if (!refusal.empty()) return refusal;
  const Module module = Module::from_wgsl(item.source);
  if (item.facts.contains("warning") && item.facts["warning"] == module.warnings().empty()) {
    return module.warnings().empty() ? "a warning is missing" : module.warnings().front();
  }
  if (!item.facts.contains("pipeline")) return {};
  const Json& pipeline = item.facts["pipeline"];
  refusal = refusal_of([&] { const Kernel kernel(device_named("interp"), module, options_of(pipeline)); });
  if (!pipeline.at("valid")) return refusal.empty() ? "an invalid pipeline was accepted" : "";
  return refusal;
}

/// The verdict on a case that neither passes nor fails.
constexpr std::string_view kRefused = "(refused)";

/// Compiles each compute entry point. A rejection is not a failure, because an entry point may need an
/// override's value or a multisampled texture, or exceed a limit.
std::string check_compiles(const Case& item, const std::string& device) {
  const Module module = Module::from_wgsl(item.source);
  bool refuses_any = false;
  for (const EntryPoint& entry : module.entry_points()) {
    if (entry.stage != EntryPoint::Stage::Compute) continue;
    const KernelOptions options{.entry = entry.name, .cache = false};
    refuses_any |= !refusal_of([&] { const Kernel kernel(device_named(device), module, options); }).empty();
  }
  return std::string(refuses_any ? kRefused : "");
}

/// Checks that the judge accepts the export of every entry point that compiles.
std::string check_exports(const Case& item, const std::string& judge) {
  if (!item.facts.value("valid", true)) return {};
  const Module module = Module::from_wgsl(item.source);
  for (const EntryPoint& entry : module.entry_points()) {
    if (entry.stage != EntryPoint::Stage::Compute) continue;
    const Json pipeline = item.facts.value("pipeline", Json::object());
    const KernelOptions options = pipeline.value("entry", "") == entry.name
                                      ? options_of(pipeline)
                                      : KernelOptions{.entry = entry.name, .cache = false};
    if (!refusal_of([&] { const Kernel kernel(device_named("interp"), module, options); }).empty()) continue;
    if (std::string refusal = test::refusal_of_export(judge, module, options); !refusal.empty())
      return refusal;
  }
  return {};
}

// Results.

using Runner = test::Buffers (*)(const std::string& device, const Module& module, test::Buffers buffers,
                                 Workgroups workgroups, const KernelOptions& options);

test::Buffers run_as_it_is(const std::string& device, const Module& module, test::Buffers buffers,
                           Workgroups workgroups, const KernelOptions& options) {
  return test::run(device_named(device), module, std::move(buffers), workgroups, options);
}

template <typename T>
T read_at(const Bytes& bytes, size_t offset) {
  T value{};
  std::memcpy(&value, &bytes.at(offset + sizeof value - 1) - (sizeof value - 1), sizeof value);
  return value;
}

double number_at(const Bytes& bytes, size_t offset, std::string_view type) {
  if (type == "f16") return to_float(Scalar::F16, read_at<uint16_t>(bytes, offset));
  if (type == "f32") return read_at<float>(bytes, offset);
  if (type == "f64") return read_at<double>(bytes, offset);
  if (type == "i32") return read_at<int32_t>(bytes, offset);
  return read_at<uint32_t>(bytes, offset);
}

double bound_of(const Json& bound) {
  return bound.is_string() ? std::stod(bound.get<std::string>()) : bound.get<double>();
}

std::string check_buffer(const Json& expected, const Bytes& actual) {
  Bytes right = from_base64(expected.at("data").get<std::string_view>(), actual.size());
  const auto excuse = [&](size_t offset, size_t length) {
    for (size_t i = offset; i < std::min(offset + length, right.size()); ++i) right[i] = actual[i];
  };
  for (const Json& span : expected.value("ignore", Json::array())) excuse(span[0], span[1]);
  for (const Json& range : expected.value("ranges", Json::array())) {
    const auto type = range[1].get<std::string_view>();
    const double value = number_at(actual, range[0], type);
    bool is_inside = false;
    for (size_t i = 2; i < range.size(); i += 2)
      is_inside |= bound_of(range[i]) <= value && value <= bound_of(range[i + 1]);
    if (!is_inside) return fmt::format("{} is outside {}", value, range.dump());
    excuse(range[0], type == "f16" ? 2 : type == "f64" ? 8 : 4);
  }
  const size_t offset = std::ranges::mismatch(right, actual).in1 - right.begin();
  if (offset == right.size()) return {};
  const size_t word = std::min(offset / 4 * 4, right.size() - 4);
  return fmt::format("the word at byte {} is {:#010x}, not {:#010x}", word, read_at<uint32_t>(actual, word),
                     read_at<uint32_t>(right, word));
}

template <Runner kRun>
std::string check_execution(const Case& item, const std::string& device) {
  test::Buffers buffers;
  for (const Json& buffer : item.facts.at("buffers")) {
    buffers[target_of(buffer)] = from_base64(buffer.at("data").get<std::string_view>(), buffer.at("size"));
  }
  const Json& count = item.facts.at("workgroups");
  buffers = kRun(device, Module::from_wgsl(item.source), std::move(buffers), {count[0], count[1], count[2]},
                 options_of(item.facts));
  for (const Json& expected : item.facts.at("expected")) {
    const std::string fault = check_buffer(expected, buffers.at(target_of(expected)));
    if (!fault.empty()) return fmt::format("in buffer {}, {}", target_of(expected), fault);
  }
  return {};
}

/// The first line of the source lists the leading words of `out`.
template <Runner kRun>
std::string check_leading_words(const Case& item, const std::string& device) {
  test::Buffers buffers;
  buffers["out"].resize(64);
  buffers = kRun(device, Module::from_wgsl(item.source), std::move(buffers), {}, {});
  const auto actual = test::values_of<uint32_t>(buffers.at("out"));
  const std::string first_line = item.source.substr(0, item.source.find('\n'));
  std::istringstream words(first_line.substr(first_line.find(':') + 1));
  size_t i = 0;
  for (uint32_t right = 0; words >> right; ++i) {
    if (actual.at(i) != right) return fmt::format("out[{}] is {}, not {}", i, actual[i], right);
  }
  return i == 0 ? "the first line expects nothing" : "";
}

/// Fills every buffer with pseudo-random words that are reasonable as indices, as f32 or as pairs of f16.
test::Buffers seeded_buffers(const Module& module) {
  std::mt19937 random(1);
  test::Buffers buffers;
  for (const Binding& binding : module.bindings()) {
    std::vector<uint32_t> words(std::max<size_t>(binding.type->size / 4 + 4, 1024));
    for (uint32_t& word : words)
      word = random() % 4 == 0 ? 1 + random() % 3 : 0x3C003C00 | (random() & 0x83FF83FF);
    buffers[binding.name] = test::bytes_of(words);
  }
  return buffers;
}

std::optional<Module> hlsl_that_compiles(const Case& item, const KernelOptions& options) {
  std::optional<Module> module;
  const auto compile = [&] {
    const Kernel kernel(device_named("interp"), module.emplace(Module::from_hlsl(item.source)), options);
  };
  return refusal_of(compile).empty() ? module : std::nullopt;
}

/// Compares a run on seeded buffers with the interpreter's.
std::string check_results(Runner run, const std::string& device, const Module& module,
                          const KernelOptions& options) {
  const test::Buffers inputs = seeded_buffers(module);
  test::Buffers expected;
  try {
    expected = test::run(device_named("interp"), module, inputs, {}, options,
                         {.timeout = std::chrono::milliseconds(500)});
  } catch (const Error& error) {
    if (error.kind() == Error::Kind::Cancelled) return {};  // A few loop for ever.
    throw;
  }
  return run(device, module, inputs, {}, options) == expected ? "" : "the results differ";
}

/// Checks that the judge accepts the export of an HLSL shader that compiles. If the judge reads the export
/// back, its results must also match the original's.
std::string check_exports_of_hlsl(const Case& item, const std::string& judge) {
  const KernelOptions options = options_of(item.facts);
  const std::optional<Module> module = hlsl_that_compiles(item, options);
  if (!module) return {};
  const Format format = test::format_for(judge);
  if (refusal_of([&] { module->emit(format, options); }).find("WGSL has no 64-bit") != std::string::npos)
    return std::string(kRefused);
  if (std::string refusal = test::refusal_of_export(judge, *module, options); !refusal.empty())
    return refusal;
  if (!test::reads_back(judge) || std::ranges::none_of(module->bindings(), &Binding::writable)) return {};
  return check_results(test::run_export, judge, *module, options);
}

/// This also compiles the header, with its assertions on the layout of each cbuffer.
std::string check_object_of_hlsl(const Case& item, const std::string& target) {
  KernelOptions options = options_of(item.facts);
  options.strict = true;
  const std::optional<Module> module = hlsl_that_compiles(item, options);
  if (!module || std::ranges::count(module->bindings(), Binding::Kind::Handle, &Binding::kind) != 0)
    return std::string(kRefused);
  return check_results(test::run_object, target, *module, options);
}

constexpr std::array kSuites{
    Suite{"valid", "conformance/wgsl_valid.jsonl", false, check_accepted},
    Suite{"validation", "conformance/wgsl_validation.jsonl", false, check_verdict},
    Suite{"compilation", "conformance/wgsl_valid.jsonl", true, check_compiles, "compute"},
    Suite{"execution", "conformance/wgsl_execution.jsonl", true, check_execution<run_as_it_is>},
    Suite{"cases", "cases", true, check_leading_words<run_as_it_is>},
    Suite{"export-valid", "conformance/wgsl_valid.jsonl", true, check_exports, "compute"},
    Suite{"export-validation", "conformance/wgsl_validation.jsonl", true, check_exports},
    Suite{"export-execution", "conformance/wgsl_execution.jsonl", true, check_execution<test::run_export>},
    Suite{"export-cases", "cases", true, check_leading_words<test::run_export>},
    Suite{"export-hlsl", "conformance/hlsl_valid.jsonl", true, check_exports_of_hlsl},
    Suite{"object-execution", "conformance/wgsl_execution.jsonl", true, check_execution<test::run_object>},
    Suite{"object-cases", "cases", true, check_leading_words<test::run_object>},
    Suite{"object-hlsl", "conformance/hlsl_valid.jsonl", true, check_object_of_hlsl},
};

}  // namespace

bool Suite::is_present() const { return test::find_shared(path).has_value(); }

Tally Suite::run(const std::string& device, const Selection& selection) const {
  std::vector<Case> cases = read_cases(test::find_shared(path).value());
  std::erase_if(cases, [&](const Case& item) {
    return item.name.find(selection.filter) == std::string::npos ||
           (!tag.empty() && !lists(item, "tags", tag));
  });
  Tally tally;
  tally.left_out = std::erase_if(cases, [](const Case& item) {
    return std::ranges::any_of(kUnsupportedFeatures,
                               [&](const char* feature) { return lists(item, "features", feature); });
  });
  tally.run = selection.sample == 0 ? cases.size() : std::min(selection.sample, cases.size());
  const auto chosen = [&](size_t i) -> const Case& { return cases[i * cases.size() / tally.run]; };
  const std::vector<std::string> verdicts =
      test::check_in_workers(tally.run, selection.jobs, [&](size_t i) { return check(chosen(i), device); });
  for (size_t i = 0; i < tally.run; ++i) {
    if (verdicts[i] == kRefused) {
      ++tally.refused;
    } else if (!verdicts[i].empty()) {
      tally.failures.push_back({chosen(i).name, verdicts[i]});
    }
  }
  return tally;
}

std::span<const Suite> all_suites() { return kSuites; }

const Suite& suite_named(std::string_view name) {
  const auto found = std::ranges::find(kSuites, name, &Suite::name);
  if (found == kSuites.end()) throw std::runtime_error(fmt::format("there is no suite named '{}'", name));
  return *found;
}

}  // namespace lanework::conformance
