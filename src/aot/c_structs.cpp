#include "aot/c_structs.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/scalar.h"
#include "base/wording.h"

namespace lanework::aot {
namespace {

/// A float that C lacks is given as its bits.
std::string c_scalar(const Type& type) {
  if (type.scalar == Scalar::F32) return "float";
  if (type.scalar == Scalar::F64) return "double";
  return fmt::format("{}int{}_t", is_integer(type.scalar) && is_signed(type.scalar) ? "" : "u",
                     8 * type.size);
}

bool is_runtime_sized(const Type& type) { return type.kind == Type::Kind::Array && type.count == 0; }

/// What a member's C type leaves unsaid.
std::string comment_on(const Type& type) {
  if (is_runtime_sized(type)) return type.name + ", to the end of the buffer";
  const bool has_c_twin = is_integer(type.scalar) || type.scalar == Scalar::F32 || type.scalar == Scalar::F64;
  return type.kind == Type::Kind::Struct || (type.kind == Type::Kind::Scalar && has_c_twin) ? "" : type.name;
}

}  // namespace

/// The members of one struct, in order.
class CStructs::Body {
 public:
  Scope scope;
  std::string text;
  std::vector<std::pair<std::string, uint64_t>> offsets;
  uint64_t align = 1;
  bool is_packed = false;

  void add(const std::string& name, const CType& type, uint64_t offset, std::string_view comment) {
    pad_to(offset);
    text += fmt::format("  {} {}{};{}\n", type.base, name, type.extents,
                        comment.empty() ? "" : fmt::format(" /* {} */", comment));
    offsets.emplace_back(name, offset);
    align = std::max(align, type.align);
    is_packed |= offset % type.align != 0;
    end_ = offset + type.size;
  }

  void pad_to(uint64_t offset) {
    if (offset > end_) text += fmt::format("  uint8_t {}[{}];\n", scope.declare("padding"), offset - end_);
  }

 private:
  uint64_t end_ = 0;
};

std::string CStructs::spell(const Type& type) {
  const CType spelt = c_type(type);
  if (!is_runtime_sized(type)) return spelt.base + spelt.extents;
  return spelt.base + "[]" + spelt.extents.substr(spelt.extents.find(']') + 1);
}

CStructs::CType CStructs::c_type(const Type& type) {
  if (type.kind == Type::Kind::Struct) return c_struct(type);
  if (type.kind == Type::Kind::Scalar || type.kind == Type::Kind::Atomic)
    return {c_scalar(type), "", type.size, type.size};
  // C++ has no flexible array members, so a run-time sized array is given one element.
  const uint32_t count = std::max(type.count, 1U);
  CType array = padded_element(type);
  array.extents.insert(0, fmt::format("[{}]", count));
  array.size *= count;
  return array;
}

CStructs::CType CStructs::padded_element(const Type& sequence) {
  const Type& element = *sequence.element;
  CType own = c_type(element);
  if (own.size == sequence.stride) return own;
  if (!own.is_struct && element.kind != Type::Kind::Array && element.kind != Type::Kind::Matrix)
    return {own.base, fmt::format("[{}]", sequence.stride / own.align), sequence.stride, own.align};
  Body body;
  add_member(body, body.scope.declare("value"), element, 0, sequence.stride);
  return declare("padded_" + element.name, std::move(body), sequence.stride);
}

CStructs::CType CStructs::c_struct(const Type& type) {
  if (const auto known = structs_.find(&type); known != structs_.end()) return known->second;
  Body body;
  std::vector<Type::Member> members = type.members;
  std::erase_if(members, [](const Type::Member& member) { return member.type->size == 0; });
  // In C++ a member would hide a type of its name.
  for (const Type::Member& member : members) {
    if (const CType own = c_type(*member.type); own.is_struct) body.scope.declare(own.base);
  }
  const std::vector<std::string> names = body.scope.declare_all(names_of(members));
  for (size_t i = 0; i < members.size(); ++i) {
    add_member(body, names[i], *members[i].type, members[i].offset,
               i + 1 < members.size() ? members[i + 1].offset : type.size);
  }
  return structs_[&type] = declare(type.name, std::move(body), type.size);
}

// In a cbuffer, the last element of an array has no padding, and the next member may follow it at once.
void CStructs::add_member(Body& body, const std::string& name, const Type& type, uint64_t offset,
                          uint64_t end) {
  CType own = c_type(type);
  if (offset + own.size <= end || !type.element) {
    return body.add(name, own, offset, comment_on(type));
  }
  const uint32_t rest = std::max(type.count, 1U) - 1;
  if (rest != 0) {
    own.extents.replace(0, own.extents.find(']') + 1, fmt::format("[{}]", rest));
    own.size -= type.stride;
    body.add(name, own, offset, type.name + ", but for its last part");
  }
  add_member(body, rest == 0 ? name : body.scope.declare(name + "_last"), *type.element,
             offset + rest * type.stride, end);
}

CStructs::CType CStructs::declare(const std::string& name, Body body, uint64_t size) {
  body.pad_to(size);
  const auto [entry, is_new] = by_contents_.try_emplace(name + body.text);
  if (!is_new) return entry->second;
  const bool is_packed = body.is_packed || size % body.align != 0;
  const std::string own = scope_.declare(prefix_ + name);
  if (is_packed) text_ += "#pragma pack(push, 1)\n";
  text_ += fmt::format("typedef struct {0} {{\n{1}}} {0};\n", own, body.text);
  if (is_packed) text_ += "#pragma pack(pop)\n";
  text_ += fmt::format("LANEWORK_ASSERT_LAYOUT(sizeof({}) == {});\n", own, size);
  for (const auto& [member, offset] : body.offsets)
    text_ += fmt::format("LANEWORK_ASSERT_LAYOUT(offsetof({}, {}) == {});\n", own, member, offset);
  text_ += '\n';
  return entry->second = {own, "", size, is_packed ? 1 : body.align, true};
}

}  // namespace lanework::aot
