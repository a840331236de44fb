#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <string>

#include "front/hlsl/hlsl.h"
#include "ir/verifier.h"
#include "lanework/error.h"

namespace lanework::test {

/// An entry point around some statements, which may use `tid`.
inline std::string in_main(std::string_view statements) {
  return fmt::format("[numthreads(1, 1, 1)] void main(uint tid : SV_GroupIndex) {{\n{}\n}}\n", statements);
}

/// The first fault in reading a source or in making its kernels, which are verified; or else its warnings.
inline std::string report_on(std::string text) {
  hlsl::Preprocessed input = hlsl::preprocess("test.hlsl", std::move(text));
  const std::shared_ptr<const Source> source = input.source;
  try {
    const auto program = hlsl::read(std::move(input));
    for (uint32_t entry = 0; entry < program->interface().entries.size(); ++entry)
      ir::verify(program->make_kernel(entry, {}), "the HLSL front end");
    std::string warnings;
    for (const Diagnostic& warning : program->warnings()) warnings += render(warning, *source) + "\n";
    return warnings;
  } catch (const CompileError& error) {
    return render(error.diagnostic, *source) + "\n";
  }
}

/// The first line of that, less its place and severity.
inline std::string error_of(std::string text) {
  const std::string report = report_on(std::move(text));
  if (report.empty()) return "";
  const size_t start = report.find(": ", report.find(": ") + 2) + 2;
  return report.substr(start, report.find('\n') - start);
}

struct Verdict {
  std::string source;
  std::string error;  ///< Empty if the source is valid.
};

inline void expect_verdicts(std::initializer_list<Verdict> verdicts) {
  for (const Verdict& verdict : verdicts)
    EXPECT_EQ(error_of(verdict.source), verdict.error) << verdict.source;
}

}  // namespace lanework::test
