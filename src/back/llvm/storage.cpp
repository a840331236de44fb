#include "back/llvm/storage.h"

#include "back/llvm/abi.h"

namespace lanework::llvm {
namespace {

using ir::Space;
using ir::Variable;

constexpr int64_t kSmallestPage = 4096;

Val define_table(Code& code, const Variable& variable) {
  // A small table is loaded in whole registers.
  std::vector<std::byte> bytes(round_up(variable.type->size, kCacheLine));
  variable.initializer.store(bytes.data());
  const std::string text = array_of(bytes);
  // Named by its contents, so that the versions share it.
  const std::string name = fmt::format("@table{}", std::hash<std::string>{}(text));
  code.add_global(fmt::format("{} = private constant {}, align 16", name, text));
  return {kPtr, name};
}

}  // namespace

Storage::Storage(Code& code, const ir::Module& module, const Val& buffers, const Val& scratch,
                 uint32_t copies)
    : code_(code), buffers_(module.buffers()), has_copies_(copies > 1) {
  constexpr uint64_t kPadding = kMargin + kCacheLine;  // An access in the margin may move a whole register.
  scratch_bytes_ = kPadding;
  for (const Variable* variable : module.variables) {
    Entry& entry = entries_[variable];
    entry.size = entry.loadable = constant(kI64, static_cast<int64_t>(variable->type->size));
    if (variable->is_buffer()) {
      const Val bound = code.offset(buffers, 24 * variable->slot);
      entry.start = code.load(kPtr, bound);
      entry.size = code.load(kI64, code.offset(bound, 8));
      // Memory is protected in whole pages.
      const Val address = code.cast("ptrtoint", entry.start, kI64);
      const Val length = code.binary("add", entry.size, code.load(kI64, code.offset(bound, 16)));
      const Val last =
          code.binary("or", code.binary("add", code.binary("add", address, length), -1), kSmallestPage - 1);
      entry.loadable = code.binary("add", code.binary("sub", last, address), 1);
    } else if (variable->space == Space::Constant) {
      entry.start = define_table(code, *variable);
    } else {
      entry.start = code.offset(scratch, static_cast<int64_t>(scratch_bytes_));
      const uint64_t bytes = variable->type->size * (variable->space == Space::Function ? copies : 1);
      scratch_bytes_ += round_up(bytes, kCacheLine);
    }
  }
  scratch_bytes_ += kPadding;
}

Val Storage::start(const Variable* variable) const {
  const Entry& entry = entries_[variable];
  if (variable->space != Space::Function || !has_copies_) return entry.start;
  return code_.offset(entry.start, code_.binary("mul", code_.cast("zext", gang_, kI64), entry.size));
}

Val Storage::outgrows_caches(const Variable* buffer) const {
  constexpr int64_t kLargestCached = 16 << 20;
  return code_.compare("ugt", size(buffer), kLargestCached);
}

Val Storage::fix_word(uint32_t slot, int64_t offset) {
  return fixed_words_[{buffers_[slot], offset}] =
             code_.load(kI32, code_.offset(start(buffers_[slot]), offset));
}

Val Storage::fixed_word(const Variable* variable, int64_t offset) const {
  const auto found = fixed_words_.find({variable, offset});
  return found == fixed_words_.end() ? Val{} : found->second;
}

void Storage::clear(const Variable* variable) const {
  code_.call({}, "llvm.memset.p0.i64", {start(variable), zero(kI8), size(variable), zero(kI1)});
}

}  // namespace lanework::llvm
