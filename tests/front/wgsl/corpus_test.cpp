// The outside corpora: every verdict, and verified IR for every compute entry point that can run.
#include <fstream>
#include <nlohmann/json.hpp>

#include "front/wgsl/compile.h"
#include "support/corpus.h"
#include "support/shared.h"

namespace lanework::test {
namespace {

using nlohmann::json;

bool mentions(const std::string& error, std::string_view words) {
  return error.find(words) != std::string::npos;
}

template <typename Check>
void for_each_case(const std::filesystem::path& path, Check check) {
  std::ifstream lines(path);
  size_t count = 0;
  for (std::string line; std::getline(lines, line); ++count) {
    const json item = json::parse(line);
    SCOPED_TRACE(item["name"].get<std::string>());
    check(item);
  }
  EXPECT_GT(count, 0U);
}

/// The error, or nothing if the kernel is made and verified.
std::string make_kernel(const ir::Program& program, uint32_t entry, const ir::OverrideValues& values) {
  try {
    ir::verify(program.make_kernel(entry, values), "the WGSL front end");
    return "";
  } catch (const CompileError& error) {
    return error.diagnostic.message;
  }
}

void check_kernels(const ir::Program& program) {
  const ir::Interface& interface = program.interface();
  ir::OverrideValues ones;
  for (uint32_t i = 0; i < interface.overrides.size(); ++i) {
    const ir::OverrideInfo& info = interface.overrides[i];
    if (!info.has_default) ones[i] = {info.type, bits_of(info.type, 1)};
  }
  for (uint32_t i = 0; i < interface.entries.size(); ++i) {
    const ir::EntryInfo& entry = interface.entries[i];
    const std::string error = make_kernel(program, i, ones);
    if (entry.stage == ir::EntryInfo::Stage::Compute && !mentions(error, "multisampled") &&
        !mentions(error, "external")) {
      EXPECT_EQ(error, "");
    } else {
      EXPECT_TRUE(mentions(error, "cannot run")) << error;
    }
  }
}

void check_pipeline(const ir::Program& program, const json& pipeline) {
  const ir::Interface& interface = program.interface();
  const json constants = pipeline.value("constants", json::object());
  ir::OverrideValues values;
  for (uint32_t i = 0; i < interface.overrides.size(); ++i) {
    const ir::OverrideInfo& info = interface.overrides[i];
    const auto given = constants.find(info.id ? std::to_string(*info.id) : info.name);
    if (given != constants.end()) values[i] = {info.type, bits_of(info.type, given->get<double>())};
  }
  const auto entry =
      std::ranges::find(interface.entries, pipeline["entry"].get<std::string>(), &ir::EntryInfo::name);
  ASSERT_NE(entry, interface.entries.end());
  const std::string error = make_kernel(program, entry - interface.entries.begin(), values);
  EXPECT_EQ(error.empty(), pipeline["valid"].get<bool>()) << error;
}

/// Null if the source is refused, as it should be.
std::unique_ptr<ir::Program> check_verdict(const json& item) {
  const bool valid = item.value("valid", true);
  try {
    auto program = wgsl::read(source_of(item["source"]));
    EXPECT_TRUE(valid || needs_unsupported_feature(item));
    return program;
  } catch (const CompileError& error) {
    const std::string& message = error.diagnostic.message;
    EXPECT_TRUE(!valid || (needs_unsupported_feature(item) && mentions(message, "is not supported")))
        << message;
    return nullptr;
  }
}

TEST(WgslCorpus, ValidModules) {
  FIND_SHARED_OR_SKIP(path, "conformance/wgsl_valid.jsonl");
  for_each_case(path, [](const json& item) {
    if (const auto program = check_verdict(item)) check_kernels(*program);
  });
}

TEST(WgslCorpus, Verdicts) {
  FIND_SHARED_OR_SKIP(path, "conformance/wgsl_validation.jsonl");
  for_each_case(path, [](const json& item) {
    const auto program = check_verdict(item);
    if (!program) return;
    if (item.contains("pipeline")) check_pipeline(*program, item["pipeline"]);
    if (item.contains("warning")) {
      EXPECT_EQ(!program->warnings().empty(), item["warning"].get<bool>());
    }
  });
}

}  // namespace
}  // namespace lanework::test
