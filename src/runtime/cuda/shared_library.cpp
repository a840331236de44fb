#include "runtime/cuda/shared_library.h"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>

#include "base/error.h"
#include "base/loader.h"

namespace lanework::cuda {

SharedLibrary::SharedLibrary(std::string name)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_LAZY | RTLD_LOCAL)) {
  if (handle_ == nullptr) failure_ = loader_failure(name_);
}

std::filesystem::path SharedLibrary::folder() const {
  link_map* map = nullptr;
  if (dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map)) != 0) return {};
  return std::filesystem::path(map->l_name).parent_path();
}

void* SharedLibrary::find(const char* symbol) const {
  if (void* address = dlsym(handle_, symbol)) return address;
  throw Error(Error::Kind::Unavailable,
              fmt::format("{} has no function {}: it is too old, or the wrong library", name_, symbol));
}

}  // namespace lanework::cuda
