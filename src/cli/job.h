#pragma once

#include <map>
#include <vector>

#include "cli/npy_buffer.h"
#include "cli/shader.h"
#include "lanework/lanework.h"

namespace lanework::cli {

/// A compiled kernel with its buffers: what run and bench share.
class Job {
 public:
  /// Finds what it can of the faults in the settings, so that none waits for the end of a long run.
  Job(const Shader& shader, Device device, Kernel kernel);

  /// Makes every buffer afresh from its source.
  void load_buffers();
  DispatchResult dispatch() const;

  bool has_outputs() const { return !settings_.saves.empty() || !settings_.prints.empty(); }
  /// Does every --print and --save. No file is replaced until all are written.
  void write_outputs() const;
  void summarise_written_buffers() const;
  uint64_t buffer_bytes() const;

 private:
  void check_bound(const Binding& binding) const;
  void check_save(const Assignment& save) const;

  const Shader& shader_;
  const Settings& settings_;
  Device device_;
  Kernel kernel_;
  DispatchOptions dispatch_options_;
  std::map<const Binding*, Contents> contents_;
  std::vector<Argument> arguments_;
};

}  // namespace lanework::cli
