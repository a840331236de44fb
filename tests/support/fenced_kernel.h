#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/options.h"
#include "ir/program.h"
#include "runtime/variants.h"
#include "support/run.h"

namespace lanework::test {

/// A binding that aliases another's memory, from a byte offset to the end.
struct View {
  std::string owner;
  uint64_t offset = 0;
};

/// Views by binding name. Such a binding's own entry in `Buffers` is left unchanged.
using Views = std::map<std::string, View>;

/// A source counts as HLSL if it contains `[numthreads(`, and otherwise as WGSL.
bool is_hlsl(const std::string& source);
std::shared_ptr<const ir::Program> read_program(const std::string& source);

/// The values of LANEWORK_MAX_ISA that make a difference on this machine, the widest first.
std::vector<std::string> instruction_sets();

/// A source's first entry point, compiled for a device. It bypasses the public API to put guard bytes on both
/// sides of every buffer, run-time sized or not. An unchecked out-of-bounds read then sees them instead of
/// zeros. On a GPU, another kernel first poisons workgroup and private memory; LANEWORK_POISON does that on
/// cpu.
class FencedKernel {
 public:
  /// The device may be "cpu:" and an instruction set. A source that starts with "// IR" is the IR's text.
  FencedKernel(const std::string& device, const std::string& source, const ir::CompileOptions& options = {});

  /// Runs one dispatch, and returns the buffers by name. Throws if guard bytes or a read-only buffer changed.
  Buffers run(Buffers buffers, Workgroups workgroups, uint32_t threads = 0, const Views& views = {}) const;

 private:
  struct Slot {
    std::string name;
    bool writable;
  };

  runtime::Backend& backend_;
  std::vector<Slot> slots_;
  std::shared_ptr<const ir::Program> program_;
  std::unique_ptr<runtime::Variants> variants_;
};

}  // namespace lanework::test
