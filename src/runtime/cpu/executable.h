#pragma once

#include <memory>

#include "runtime/backend.h"
#include "runtime/cpu/versions.h"

namespace lanework::cpu {

/// A kernel that hands a dispatch's workgroups to threads in chunks, and to its versions in runs.
class Executable : public runtime::Executable {
 public:
  explicit Executable(std::shared_ptr<Versions> versions) : versions_(std::move(versions)) {}

  runtime::Outcome run(const runtime::Dispatch& dispatch) const override;

 private:
  std::shared_ptr<Versions> versions_;
};

}  // namespace lanework::cpu
