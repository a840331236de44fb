#include "back/wgsl/vocabulary.h"

#include <algorithm>
#include <array>

#include "base/unicode.h"
#include "base/wgsl_words.h"

namespace lanework::wgsl::back {
namespace {

using text::set_of;
using text::Words;

bool is_keyword(std::string_view name) {
  static const Words keywords = set_of(
      "_ alias break case const const_assert continue continuing default diagnostic discard else enable "
      "false fn for if let loop override requires return struct switch true var while");
  static const Words reserved = set_of(kReservedWords);
  return keywords.contains(name) || reserved.contains(name);
}

/// Whether a name is `vec3f`, `mat2x2` or the like.
bool is_shape(std::string_view name) {
  const auto take = [&](std::string_view letters) {
    const bool is_there = !name.empty() && letters.find(name[0]) != std::string_view::npos;
    name.remove_prefix(is_there ? 1 : 0);
    return is_there;
  };
  const bool is_matrix = name.starts_with("mat");
  if (!is_matrix && !name.starts_with("vec")) return false;
  name.remove_prefix(3);
  if (!take("234") || (is_matrix && !(take("x") && take("234")))) return false;
  take("fhiu");
  return name.empty();
}

/// Whether a name is one of the type-related words that any output may need.
bool is_for_types(std::string_view name) {
  static const Words words = set_of("array atomic bitcast bool f16 f32 i32 ptr u32");
  return words.contains(name) || is_shape(name);
}

bool is_space_or_access(std::string_view name) {
  static const Words words = set_of("function private read read_write storage uniform workgroup write");
  return words.contains(name);
}

bool is_builtin_function(std::string_view name) {
  static const Words functions = [] {
    Words spellings;
    for (const ir::OpInfo& op : ir::all_ops()) {
      if (!op.signatures.empty() || is_on_texture(op.op)) spellings.insert(op.spelling);
    }
    return spellings;
  }();
  return functions.contains(name);
}

bool is_for_textures(std::string_view name) {
  constexpr std::array kPrefixes{"texture_1d",   "texture_2d",     "texture_3d",
                                 "texture_cube", "texture_depth_", "texture_storage_"};
  return name == "sampler" || name == "sampler_comparison" || find_texel_format(name) ||
         std::ranges::any_of(kPrefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

bool is_reserved(std::string_view name) {
  return is_keyword(name) || is_for_types(name) || is_space_or_access(name) || is_builtin_function(name) ||
         is_for_textures(name);
}

bool is_identifier(std::string_view name) {
  if (name.empty() || name.starts_with("__") || !starts_name(decode(name).value)) return false;
  while (!name.empty()) {
    const CodePoint next = decode(name);
    if (next.length == 0 || !continues_name(next.value)) return false;
    name.remove_prefix(next.length);
  }
  return true;
}

/// Returns the builtin functions, address spaces and access modes that a module's output may mention.
Words words_needed_by(const ir::Module& module) {
  Words words;
  const auto note = [&](const ir::Type* type) {
    if (!type->is(ir::Type::Kind::Pointer)) return;
    words.insert(name_of(type->space));
    if (type->space == ir::Space::Handle) {
      const std::string_view name = type->element->name;
      words.insert({name.substr(0, name.find('<')), "read", "read_write", "write"});
      if (type->element->texture && type->element->texture->format)
        words.insert(type->element->texture->format->name);
    }
    if (type->space == ir::Space::Storage)
      words.insert(type->access == ir::AccessMode::Read ? "read" : "read_write");
  };
  for (const ir::Variable* variable : module.variables) note(variable->pointer->type);
  for (const ir::Function* function : module.functions) {
    for (const ir::Value* parameter : function->body.parameters) note(parameter->type);
    walk(function->body, [&](const ir::Inst& inst) {
      if (!info(inst.op).signatures.empty() || is_on_texture(inst.op)) words.insert(name_of(inst.op));
    });
  }
  return words;
}

}  // namespace

text::Vocabulary vocabulary_for(const ir::Module& module) {
  return {.is_identifier = is_identifier,
          .is_reserved = is_reserved,
          .is_reserved_for_members = is_keyword,
          .may_be_hidden = [needed = words_needed_by(module)](std::string_view name) {
            return !is_keyword(name) && !is_for_types(name) && !needed.contains(name);
          }};
}

}  // namespace lanework::wgsl::back
