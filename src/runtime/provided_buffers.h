// The buffers that a Tile IR kernel has beside its arguments: its module's globals, and its log.
#pragma once

#include <map>
#include <mutex>

#include "ir/log.h"
#include "ir/module.h"
#include "lanework/lanework.h"

namespace lanework::runtime {

/// A module's globals. On each device all its kernels share them, for as long as the module lives.
class Globals {
 public:
  Buffer on(const Device& device, const ir::Variable& global);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, uint32_t>, Buffer> buffers_;  ///< By device and binding.
};

/// Writes what a dispatch printed to standard output. Returns the message for the assertions that failed, or
/// an empty string.
std::string deliver(const ir::Log& log, const Buffer& contents, Workgroups workgroups, const Source& source);

}  // namespace lanework::runtime
