#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "runtime/cuda/shared_library.h"

namespace lanework::cuda {

/// NVIDIA's run-time compiler. It needs no GPU and no driver, and is usable from several threads.
class Nvrtc {
 public:
  static constexpr int kNewestMajor = 13;
  static constexpr int kOldestMajor = 12;

  /// Loads the library that LANEWORK_NVRTC names (a file or its folder); without that, the newest up to the
  /// given version that the loader finds or a usual folder holds. Throws an Unavailable error if there is
  /// none.
  explicit Nvrtc(int newest_major = kNewestMajor);

  /// Such as "13.0".
  const std::string& version() const { return version_; }

  /// A cubin for a compute capability, such as 90; or PTX, if that GPU is newer than this compiler.
  std::string compile(const std::string& source, int capability) const;

 private:
  using Program = struct OpaqueProgram*;

  /// A pair of functions that give a size, and then that many bytes.
  struct Output {
    int (*get_size)(Program program, size_t* size) = nullptr;
    int (*get)(Program program, char* bytes) = nullptr;

    std::string of(Program program) const;
  };

  struct Attempt {
    bool succeeded = false;
    std::string bytes;  ///< The output, or else the log.
    std::string ptx;
  };

  Attempt try_to_compile(const std::string& source, const std::vector<std::string>& options,
                         const Output& output) const;

  SharedLibrary library_;
  std::string version_;
  bool loses_complements_ = false;
  std::vector<int> capabilities_;  ///< Ascending.
  int (*create_)(Program* program, const char* source, const char* name, int header_count,
                 const char* const* headers, const char* const* header_names) = nullptr;
  int (*destroy_)(Program* program) = nullptr;
  int (*compile_)(Program program, int option_count, const char* const* options) = nullptr;
  Output log_;
  Output cubin_;
  Output ptx_;
};

}  // namespace lanework::cuda
