#include "runtime/cuda/nvrtc.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.h"
#include "runtime/cuda/assembler_bug.h"

namespace lanework::cuda {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestLog = 2000;

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

/// Returns the folders to search for NVRTC. The empty path stands for the loader's own search.
std::vector<fs::path> usual_folders(int major) {
  std::vector<fs::path> folders{""};
  for (const fs::path root :
       {environment("CUDA_HOME"), environment("CUDA_PATH"), environment("CONDA_PREFIX"),
        fmt::format("/usr/local/cuda-{}", major), std::string("/usr/local/cuda"), std::string("/opt/cuda")}) {
    if (!root.empty()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
  }
  return folders;
}

std::string file_name(int major) { return fmt::format("libnvrtc.so.{}", major); }

SharedLibrary load_chosen(fs::path path, int newest_major) {
  std::error_code ignored;
  for (int major = newest_major; major >= Nvrtc::kOldestMajor; --major) {
    if (fs::exists(path / file_name(major), ignored)) path /= file_name(major);
  }
  SharedLibrary library(path);
  if (library.loaded()) return library;
  throw Error(
      Error::Kind::Unavailable,
      fmt::format("LANEWORK_NVRTC should name libnvrtc or its folder, but it could not be loaded ({})",
                  library.failure()));
}

SharedLibrary load(int newest_major) {
  if (const std::string chosen = environment("LANEWORK_NVRTC"); !chosen.empty()) {
    return load_chosen(chosen, newest_major);
  }
  for (int major = newest_major; major >= Nvrtc::kOldestMajor; --major) {
    for (const fs::path& folder : usual_folders(major)) {
      if (SharedLibrary library(folder / file_name(major)); library.loaded()) return library;
    }
  }
  throw Error(
      Error::Kind::Unavailable,
      fmt::format("NVRTC ({}) was not found: install the CUDA toolkit or PyPI's nvidia-cuda-nvrtc{}, and "
                  "if the loader does not find it, set LANEWORK_NVRTC to its path",
                  file_name(newest_major), newest_major == Nvrtc::kOldestMajor ? "-cu12" : ""));
}

}  // namespace

Nvrtc::Nvrtc(int newest_major) : library_(load(std::min(newest_major, kNewestMajor))) {
  int (*get_version)(int* major, int* minor) = nullptr;
  int (*count_capabilities)(int* count) = nullptr;
  int (*get_capabilities)(int* capabilities) = nullptr;
  library_.bind(get_version, "nvrtcVersion");
  library_.bind(count_capabilities, "nvrtcGetNumSupportedArchs");
  library_.bind(get_capabilities, "nvrtcGetSupportedArchs");
  library_.bind(create_, "nvrtcCreateProgram");
  library_.bind(destroy_, "nvrtcDestroyProgram");
  library_.bind(compile_, "nvrtcCompileProgram");
  library_.bind(log_.get_size, "nvrtcGetProgramLogSize");
  library_.bind(log_.get, "nvrtcGetProgramLog");
  library_.bind(cubin_.get_size, "nvrtcGetCUBINSize");
  library_.bind(cubin_.get, "nvrtcGetCUBIN");
  library_.bind(ptx_.get_size, "nvrtcGetPTXSize");
  library_.bind(ptx_.get, "nvrtcGetPTX");

  int major = 0;
  int minor = 0;
  get_version(&major, &minor);
  version_ = fmt::format("{}.{}", major, minor);
  loses_complements_ = loses_complements(major, minor);
  int count = 0;
  count_capabilities(&count);
  capabilities_.resize(count);
  get_capabilities(capabilities_.data());

  // Preload this library: NVRTC loads it by name, and some builds do not search their own folder.
  const SharedLibrary builtins(library_.folder() / ("libnvrtc-builtins.so." + version_));
}

std::string Nvrtc::compile(const std::string& source, int capability) const {
  const auto newer = std::ranges::upper_bound(capabilities_, capability);
  if (newer == capabilities_.begin()) {
    throw Error(
        Error::Kind::Unavailable,
        fmt::format("NVRTC {} no longer compiles for compute capability {}.{}: set LANEWORK_NVRTC to an "
                    "older one",
                    version_, capability / 10, capability % 10));
  }
  const bool is_known = newer[-1] == capability;
  // Only "sm_90a" has wgmma.
  std::vector<std::string> options{fmt::format("--gpu-architecture={}_{}{}", is_known ? "sm" : "compute",
                                               newer[-1], is_known && capability == 90 ? "a" : ""),
                                   "--std=c++17", "--generate-line-info", "--disable-warnings"};
  const Output& output = is_known ? cubin_ : ptx_;

  Attempt attempt = try_to_compile(source, options, output);
  if (attempt.succeeded && is_known && loses_complements_ && may_lose_a_complement(attempt.ptx)) {
    options.emplace_back("--ptxas-options=-O0");
    attempt = try_to_compile(source, options, output);
  } else if (!attempt.succeeded && attempt.bytes.find("Register allocation failed") != std::string::npos) {
    // At full optimisation, the assembler occasionally runs out of predicate registers.
    options.emplace_back("--ptxas-options=-O1");
    attempt = try_to_compile(source, options, output);
  }
  if (attempt.succeeded) return std::move(attempt.bytes);
  throw Error(Error::Kind::Internal, fmt::format("NVRTC {} could not compile the kernel:\n{}", version_,
                                                 attempt.bytes.substr(0, kLongestLog).c_str()));
}

Nvrtc::Attempt Nvrtc::try_to_compile(const std::string& source, const std::vector<std::string>& options,
                                     const Output& output) const {
  std::vector<const char*> arguments(options.size());
  std::ranges::transform(options, arguments.begin(),
                         [](const std::string& option) { return option.c_str(); });
  Program program = nullptr;
  ensure(create_(&program, source.c_str(), "kernel.cu", 0, nullptr, nullptr) == 0, "NVRTC made no program");
  const std::unique_ptr<Program, decltype(destroy_)> owner(&program, destroy_);
  const bool succeeded = compile_(program, static_cast<int>(arguments.size()), arguments.data()) == 0;
  return {succeeded, (succeeded ? output : log_).of(program), succeeded ? ptx_.of(program) : ""};
}

std::string Nvrtc::Output::of(Program program) const {
  size_t size = 0;
  ensure(get_size(program, &size) == 0, "NVRTC gave no output");
  std::string bytes(size, '\0');
  ensure(get(program, bytes.data()) == 0, "NVRTC gave no output");
  return bytes;
}

}  // namespace lanework::cuda
