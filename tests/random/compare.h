// Runs a generated program on a device and on the interpreter.
//
// A program carries all that it needs, so a saved one can be run again. Its comments give `seed`,
// `workgroups` and `subgroup_size`, and the `length` of each run-time sized array. A buffer's contents follow
// from the seed and its name. After its length, a binding may be said to be a `view` of another, from one of
// its elements on.
//
// In place of `workgroups` it may give several `round`s, each with its workgroups and the words of the buffer
// `p`. Then the interpreter first runs it with the constant `probing` true, for it to note in `reach`, by
// binding, how long each array needs to be. The lengths are drawn from around those.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "support/fenced_kernel.h"

namespace lanework::random {

/// One dispatch.
struct Round {
  Workgroups workgroups;
  test::Buffers inputs;
  test::Views views;
  std::string label;
};

/// The dispatches that a program's comments ask for.
std::vector<Round> rounds_of(const std::string& source);

struct Subject {
  std::string device = "cpu";  ///< As FencedKernel takes it.
  uint32_t lanes = 0;
  std::string export_to{};  ///< "wgsl" or "hlsl", to run that export on the interpreter instead.
};

/// The ways in which a device is tested: for cpu, its own choice of lanes with each instruction set that the
/// host has, and then 4, 8 and 16 lanes with the widest.
std::vector<Subject> subjects_of(const std::string& device);

/// How a verdict starts when the program itself, or the interpreter, is at fault.
constexpr std::string_view kUnsound = "unsound: ";

/// How the first subject to differ from the interpreter does so, starting with `describe` of it; empty if
/// none does. Results are compared bit for bit, but any NaN equals any other.
std::string compare(const std::string& source, const std::vector<Subject>& subjects);

/// The first error that the checker finds in a program; empty if there is none.
std::string first_error(const std::string& source);

std::string describe(const Subject& subject);

}  // namespace lanework::random
