#pragma once

#include <functional>

#include "check/findings.h"
#include "check/names.h"
#include "check/scene.h"

namespace lanework::check {

/// Whether any instruction, executed or not, reads or writes through a pointer or one derived from it.
struct PointerUses {
  bool is_read = false;
  const ir::Inst* write = nullptr;  ///< Any one of the writes that do not read, or null.
  bool may_change = false;
};

/// Returns the uses of each variable's pointer.
ir::SideTable<ir::Value, PointerUses> find_pointer_uses(const ir::Module& module);

/// Who provides the buffers, which decides what counts as a fault.
enum class Client : uint8_t {
  /// Someone who made them for this one dispatch, and may port the kernel to an API that does not zero.
  Tester,
  /// A program on the WebGPU device. It may pool its buffers, update a part of one, and rely on WGSL's
  /// zeroing.
  Program,
};

/// Reports the elements of an output buffer that the dispatch did not write. For a Program, those that hold
/// something, and those after the last one written, do not count.
void check_coverage(const ir::Variable& buffer, const ir::Inst& write, Buffers buffers, Client client,
                    Findings& findings, const std::function<bool(uint64_t offset)>& was_written);

}  // namespace lanework::check
