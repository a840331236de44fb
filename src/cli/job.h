#pragma once

#include <map>
#include <vector>

#include "cli/npy_buffer.h"
#include "cli/shader.h"
#include "lanework/lanework.h"

namespace lanework::cli {

/// A compiled kernel with its buffers, used by every command that dispatches.
class Job {
 public:
  /// Validates the settings as far as possible, so that a mistake is not reported only after a long run.
  Job(const Shader& shader, Device device, Kernel kernel);

  /// Makes every buffer afresh from its source.
  void load_buffers();
  DispatchResult dispatch() const;
  /// It sets the timeout and the threads of the options.
  CheckReport check(CheckOptions options) const;

  const Kernel& kernel() const { return kernel_; }
  Workgroups workgroups() const { return *settings_.workgroups; }
  std::span<const Argument> arguments() const { return arguments_; }
  std::optional<std::chrono::duration<double>> timeout() const { return dispatch_options_.timeout; }

  bool has_outputs() const { return !settings_.saves.empty() || !settings_.prints.empty(); }
  /// Does every --print and --save. No file is replaced until all are written.
  void write_outputs() const;
  void summarise_written_buffers() const;
  uint64_t buffer_bytes() const;

 private:
  /// One binding or level, as it is printed or saved.
  struct Output {
    Contents contents;
    Type type;
  };

  void check_bound(Place place) const;
  void check_output(const std::string& target) const;
  void check_save(const Assignment& save) const;
  /// Checks what depends on the shapes and formats of the data.
  void check_texture_outputs() const;
  Contents load(const Binding& binding) const;
  Contents share(const Binding& binding, Place owner, bool is_one_level) const;
  Output output_at(Place place) const;

  const Shader& shader_;
  const Settings& settings_;
  Device device_;
  Kernel kernel_;
  DispatchOptions dispatch_options_;
  std::map<const Binding*, Contents> contents_;
  std::vector<Argument> arguments_;
};

}  // namespace lanework::cli
