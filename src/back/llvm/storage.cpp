#include "back/llvm/storage.h"

namespace lanework::llvm {
namespace {

using ir::Space;
using ir::Variable;

constexpr uint64_t kCacheLine = 64;

Val define_table(Code& code, const Variable& variable) {
  std::vector<std::byte> bytes(variable.type->size);
  variable.initializer.store(bytes.data());
  std::string text;
  for (const std::byte byte : bytes) text += fmt::format("\\{:02X}", static_cast<unsigned>(byte));
  code.add_global(fmt::format("@table{} = private constant [{} x i8] c\"{}\", align 16", variable.id,
                              bytes.size(), text));
  return {kPtr, fmt::format("@table{}", variable.id)};
}

}  // namespace

Storage::Storage(Code& code, const ir::Module& module, const Val& buffers, const Val& scratch,
                 uint32_t copies)
    : code_(code), has_copies_(copies > 1) {
  for (const Variable* variable : module.variables) {
    Entry& entry = entries_[variable];
    entry.size = constant(kI64, static_cast<int64_t>(variable->type->size));
    if (variable->is_buffer()) {
      entry.start = code.load(kPtr, code.offset(buffers, 16 * variable->slot));
      entry.size = code.load(kI64, code.offset(buffers, 16 * variable->slot + 8));
    } else if (variable->space == Space::Constant) {
      entry.start = define_table(code, *variable);
    } else {
      entry.start = code.offset(scratch, static_cast<int64_t>(scratch_bytes_));
      const uint64_t bytes = variable->type->size * (variable->space == Space::Function ? copies : 1);
      scratch_bytes_ += (bytes + kCacheLine - 1) / kCacheLine * kCacheLine;
    }
  }
  scratch_bytes_ += kMargin;
}

Val Storage::start(const Variable* variable) const {
  const Entry& entry = entries_[variable];
  if (variable->space != Space::Function || !has_copies_) return entry.start;
  return code_.offset(entry.start, code_.binary("mul", code_.cast("zext", gang_, kI64), entry.size));
}

void Storage::clear(const Variable* variable) const {
  code_.call({}, "llvm.memset.p0.i64", {start(variable), zero(kI8), size(variable), zero(kI1)});
}

}  // namespace lanework::llvm
