#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <initializer_list>
#include <memory>
#include <string>

#include "front/wgsl/wgsl.h"
#include "ir/verifier.h"

namespace lanework::test {

inline std::shared_ptr<const Source> source_of(std::string text) {
  return std::make_shared<const Source>("test.wgsl", std::move(text));
}

/// The verified kernel of a source's first entry point.
inline ir::Module kernel_of(std::string text, const ir::OverrideValues& values = {}) {
  ir::Module kernel = wgsl::read(source_of(std::move(text)))->make_kernel(0, values);
  ir::verify(kernel, "the WGSL front end");
  return kernel;
}

/// A compute entry point around some statements.
inline std::string in_main(std::string_view statements) {
  return fmt::format(
      "@compute @workgroup_size(8) fn main(@builtin(local_invocation_index) lane: u32) {{\n{}\n}}\n",
      statements);
}

/// The first line of the message, less its place; empty if the source is valid.
inline std::string error_of(std::string text) {
  try {
    wgsl::read(source_of(std::move(text)));
    return "";
  } catch (const CompileError& error) {
    return error.diagnostic.message;
  }
}

/// Likewise, for making a kernel of a valid source.
inline std::string kernel_error_of(std::string text, const ir::OverrideValues& values = {}) {
  const auto program = wgsl::read(source_of(std::move(text)));
  try {
    ir::verify(program->make_kernel(0, values), "the WGSL front end");
    return "";
  } catch (const CompileError& error) {
    return error.diagnostic.message;
  }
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
