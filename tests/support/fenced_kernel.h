#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ir/options.h"
#include "runtime/backend.h"
#include "support/run.h"

namespace lanework::test {

/// A source's first entry point, compiled once for a device. It runs below the public API, so that there can
/// be guard bytes on both sides of every buffer, run-time sized or not. A stray read finds them in place of
/// zeros.
class FencedKernel {
 public:
  FencedKernel(const std::string& device, const std::string& source, const ir::CompileOptions& options = {});

  /// The buffers, by name, after one dispatch. It throws if a guard or a read-only buffer changed.
  Buffers run(Buffers buffers, Workgroups workgroups, uint32_t threads = 0) const;

 private:
  struct Slot {
    std::string name;
    bool writable;
  };

  std::shared_ptr<runtime::Backend> backend_;
  std::vector<Slot> slots_;
  std::shared_ptr<const void> program_;  ///< The interpreter's executable refers to it.
  std::unique_ptr<runtime::Executable> executable_;
};

}  // namespace lanework::test
