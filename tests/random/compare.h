// Runs a generated program on a device and on the interpreter.
//
// A program is self-contained, so a saved one can be rerun. Its comments give `seed`, `workgroups` and
// `subgroup_size`, and the `length` of each run-time sized array. A buffer's contents are derived from the
// seed and its name. After the length, `view OWNER N` makes a binding alias OWNER from element N on.
//
// Instead of `workgroups` it may give several `round`s, each with its workgroups and the contents of the
// buffer `p`. The interpreter then first runs it with the constant `probing` set to true, which makes it
// record in `reach[binding]` how long each array needs to be. The lengths are chosen at random near those
// values.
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

uint32_t subgroup_size_of(const std::string& source);

struct Subject {
  std::string device = "cpu";  ///< A device name as FencedKernel accepts it.
  uint32_t lanes = 0;
  std::string export_to{};  ///< "wgsl" or "hlsl", to run that export on the interpreter instead.
};

/// Returns the configurations in which a device is tested. For cpu, these are the default gang width with
/// each instruction set that the host has, then 4, 8 and 16 lanes with the widest set.
std::vector<Subject> subjects_of(const std::string& device);

/// The prefix of a verdict that blames the program itself, or the interpreter.
constexpr std::string_view kUnsound = "unsound: ";

/// Describes the first mismatch between a subject and the interpreter, prefixed with `describe(subject)`.
/// Returns an empty string if all agree. Results are compared bit for bit, but any NaN equals any other.
std::string compare(const std::string& source, const std::vector<Subject>& subjects);

/// The first error that the checker finds in a program; empty if there is none.
std::string first_error(const std::string& source);

std::string describe(const Subject& subject);

}  // namespace lanework::random
