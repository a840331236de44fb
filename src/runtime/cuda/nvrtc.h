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

  /// Loads the library that LANEWORK_NVRTC names (a file or its folder). If that is unset, loads the newest
  /// version up to `newest_major` that is on the loader's path or in a usual folder. Throws an Unavailable
  /// error if there is none.
  explicit Nvrtc(int newest_major = kNewestMajor);

  /// Such as "13.0".
  const std::string& version() const { return version_; }

  /// Returns a cubin for a compute capability, such as 90, or PTX if that GPU is newer than this compiler.
  std::string compile(const std::string& source, int capability) const;

 private:
  using Program = struct OpaqueProgram*;

  /// A pair of NVRTC functions: one returns an output's size, and the other copies its bytes.
  struct Output {
    int (*get_size)(Program program, size_t* size) = nullptr;
    int (*get)(Program program, char* bytes) = nullptr;

    std::string of(Program program) const;
  };

  struct Attempt {
    bool succeeded = false;
    std::string bytes;  ///< The output on success, or the log on failure.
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
