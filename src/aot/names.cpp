#include "aot/names.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/wording.h"
#include "lanework/error.h"

namespace lanework::aot {
namespace {

bool is_identifier(std::string_view name) {
  const std::vector<std::string_view> words = text::words_of(name);
  return words.size() == 1 && words[0] == name && (name[0] < '0' || name[0] > '9');
}

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

/// Whether the languages, the header itself or the usual standard headers have a use for a name.
bool is_reserved(std::string_view name) {
  static const text::Words kWords = text::set_of(R"(
      complex noreturn offsetof max_align_t nullptr_t ptrdiff_t size_t std CHAR_BIT DBL_EPSILON EOF FLT_EPSILON INFINITY NAN
      NDEBUG NULL)");
  const bool is_limit = name.ends_with("_MAX") || name.ends_with("_MIN") || name.ends_with("_WIDTH");
  const bool is_system_macro =
      name[0] == '_' && name.size() > 2 && name[1] >= 'A' && name[1] <= 'Z' &&
      std::ranges::none_of(name, [](char letter) { return letter >= 'a' && letter <= 'z'; });
  const bool is_own_macro =
      name.ends_with("_SCRATCH_BYTES") || name.substr(0, name.size() - 1).ends_with("_WORKGROUP_");
  return is_system_macro || is_own_macro || text::is_reserved_in_c(name) || kWords.contains(name) ||
         starts_with_any(name, {"__", "lanework_", "LANEWORK_", "M_"}) ||
         (name.ends_with("_t") && starts_with_any(name, {"int", "uint"})) ||
         (is_limit &&
          starts_with_any(name, {"INT", "UINT", "SIZE_", "PTRDIFF_", "SIG_", "WCHAR_", "WINT_", "CHAR_",
                                 "LONG_", "ULONG_", "SHRT_", "USHRT_", "FLT_", "DBL_", "RAND_"}));
}

bool is_in_c_library(const std::string& name) {
  // These are in no shared library.
  static const text::Words kOthers = text::set_of(R"(
      alloca assert at_quick_exit atexit BUFSIZ EXIT_FAILURE EXIT_SUCCESS FILE fpclassify isfinite isgreater
      isgreaterequal isless islessequal islessgreater isnormal isunordered pthread_atfork signbit uint ulong ushort
      va_arg va_copy va_end va_list va_start)");
  if (kOthers.contains(name)) return true;
  // A search of the math library goes on into the rest.
  const std::unique_ptr<void, decltype([](void* handle) { dlclose(handle); })> library(
      dlopen("libm.so.6", RTLD_LAZY));
  return library && dlsym(library.get(), name.c_str()) != nullptr;
}

}  // namespace

void check_function_name(const std::string& name) {
  const char* fault = !is_identifier(name)
                          ? "it is no C identifier, which has letters, digits and '_', and no digit first"
                      : is_reserved(name) || name[0] == '_' || name.ends_with("_t") || name == "main"
                          ? "C, C++, POSIX or the header reserves that name"
                      : is_in_c_library(name) ? "the C library has that name"
                                              : nullptr;
  if (fault) {
    throw Error(Error::Kind::InvalidCall,
                fmt::format("the function cannot be called '{}': {}", printable(name, 200), fault));
  }
}

Scope::Scope() : namer_(is_reserved) {}

std::vector<std::string> Scope::declare_all(const std::vector<std::string>& names) {
  std::vector<std::string> declared;
  declared.reserve(names.size());
  for (const std::string& name : names)
    declared.push_back(is_identifier(name) && !is_reserved(name) && namer_.claim(name) ? name : "");
  for (size_t i = 0; i < names.size(); ++i) {
    if (declared[i].empty()) declared[i] = namer_.fresh(names[i]);
  }
  return declared;
}

}  // namespace lanework::aot
