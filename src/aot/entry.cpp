#include "aot/entry.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <type_traits>

#include "aot/embedded/common.h"
#include "back/llvm/code.h"

namespace lanework::aot {
namespace {

using llvm::Code;
using llvm::kPtr;
using llvm::Val;

template <typename T>
void define(Code& code, std::string_view name, std::span<const T> values,
            std::string_view kind = "constant") {
  static_assert(std::has_unique_object_representations_v<T>);
  code.add_global(fmt::format("@lanework_{} = hidden {} {}, align {}", name, kind,
                              llvm::array_of(std::as_bytes(values)), llvm::kCacheLine));
}

void define_variants(Code& code, std::span<const CompiledVariant> compiled) {
  std::vector<Variant> variants;
  std::vector<std::string> functions;
  for (const auto& [variant, prefix] : compiled) {
    const auto declare = [&](const char* version) {
      code.add_global(fmt::format("declare i1 @{}{}(ptr, ptr, ptr, i32, i32, i32, i32)", prefix, version));
      functions.push_back(fmt::format("ptr @{}{}", prefix, version));
    };
    declare(variant.usual.is_fast != 0 ? llvm::kFastSymbol : llvm::kGeneralSymbol);
    declare(llvm::kGeneralSymbol);
    variants.push_back(variant);
  }
  define<Variant>(code, "variants", variants);
  code.add_global(fmt::format("@lanework_functions = hidden constant [{} x ptr] [{}]", functions.size(),
                              fmt::join(functions, ", ")));
}

}  // namespace

// LLVM leaves it to front ends to pass structs as C does. On x86-64 a buffer takes two of the six registers
// if two are left, and other structs are copied to the stack. On AArch64 a buffer is a pair of words, and a
// texture is passed by its address.
std::string emit_entry(const std::string& name, bool is_aarch64, const Signature& signature,
                       std::span<const CompiledVariant> variants, std::span<const Parameter> probed) {
  constexpr size_t kRecord = sizeof(lanework_texture);
  Code code;
  const Val records = code.value(kPtr, "alloca [{} x i8], align 8", signature.arguments.size() * kRecord);
  std::string parameters = "i32 %x, i32 %y, i32 %z";
  uint32_t free_registers = 3;
  for (size_t i = 0; i < signature.arguments.size(); ++i) {
    const bool is_texture = signature.arguments[i].is_texture();
    const std::string words = fmt::format("[{} x i64]", (is_texture ? kRecord : sizeof(lanework_buffer)) / 8);
    std::string value = fmt::format("%argument{}", i);
    if (!is_texture && (is_aarch64 || free_registers >= 2)) {
      free_registers -= 2;
      parameters += fmt::format(", {} {}", words, value);
    } else {
      parameters +=
          fmt::format(", ptr {} {}", is_aarch64 ? "" : fmt::format("byval({}) align 8", words), value);
      code.line("{0}.words = load {1}, ptr {0}", value, words);
      value += ".words";
    }
    code.line("store {} {}, {}", words, value,
              code.offset(records, static_cast<int64_t>(i * kRecord)).typed());
  }
  const Val status =
      code.call(llvm::kI32, "lanework_run",
                {{llvm::kI32, "%x"}, {llvm::kI32, "%y"}, {llvm::kI32, "%z"}, records, {kPtr, "%threads"}});
  code.line("ret {}", status.typed());

  const Counts counts{
      .slots = static_cast<uint32_t>(signature.slots.size()),
      .parameters = static_cast<uint32_t>(probed.size()),
      .variants = static_cast<uint32_t>(variants.size()),
      .textures = static_cast<uint32_t>(std::ranges::count_if(signature.arguments, &Resource::is_texture)),
      .log_words = signature.log_words};
  define<Counts>(code, "counts", {&counts, 1});
  define<Slot>(code, "slots", signature.slots);
  define(code, "parameters", probed);
  define<std::byte>(code, "globals", signature.globals, "global");
  define_variants(code, variants);
  return code.finish(fmt::format("define i32 @{}({}, ptr %threads) nounwind uwtable", name, parameters));
}

}  // namespace lanework::aot
