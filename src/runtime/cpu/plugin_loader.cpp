#include "runtime/cpu/plugin_loader.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.h"
#include "base/loader.h"
#include "runtime/build_id.h"

namespace lanework::cpu {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPluginName = "liblanework-llvm.so";

/// The folder of the program or shared library that holds this code.
fs::path own_folder() {
  Dl_info info;
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &info, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP);
  const bool is_program = !object || *object->l_name == '\0';
  std::error_code ignored;
  return fs::canonical(is_program ? "/proc/self/exe" : object->l_name, ignored).parent_path();
}

/// Returns the plugin's path, or else its bare file name for the system's loader to search for.
std::string find_plugin() {
  if (const char* named = std::getenv("LANEWORK_LLVM_PLUGIN")) return named;
  const fs::path own = own_folder();
  std::error_code ignored;
  for (const fs::path& folder : {own, own / LANEWORK_BIN_TO_LIB}) {
    if (fs::exists(folder / kPluginName, ignored)) return folder / kPluginName;
  }
  return kPluginName;
}

const llvm::Toolchain* load() {
  void* plugin = dlopen(find_plugin().c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = plugin ? dlsym(plugin, "lanework_llvm_toolchain") : nullptr;
  if (entry) return reinterpret_cast<decltype(&lanework_llvm_toolchain)>(entry)();
  throw Error(
      Error::Kind::Unavailable,
      fmt::format(
          "the cpu device needs LLVM 19 or later (on Debian and Ubuntu, build with one of llvm-19-dev to "
          "llvm-22-dev): {}",
          loader_failure("LLVM")));
}

}  // namespace

const llvm::Toolchain& toolchain() {
  static const llvm::Toolchain* const loaded = load();
  return *loaded;
}

std::string toolchain_id() {
  const std::string path = find_plugin();
  const bool is_searched_for = path.find('/') == std::string::npos;
  const std::string id = is_searched_for ? "" : runtime::build_id_of_file(path);
  return id.empty() ? runtime::build_id(&toolchain()) : id;
}

}  // namespace lanework::cpu
