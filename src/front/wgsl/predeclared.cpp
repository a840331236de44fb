#include "front/wgsl/predeclared.h"

#include <algorithm>
#include <deque>
#include <unordered_map>

namespace lanework::wgsl {
namespace {

using Kind = Predeclared::Kind;

class Table {
 public:
  Table() {
    add_types();
    for (const ir::Space space : {ir::Space::Function, ir::Space::Private, ir::Space::Workgroup,
                                  ir::Space::Uniform, ir::Space::Storage}) {
      names[name_of(space)] = {.kind = Kind::Space, .space = space};
    }
    names["read"] = {.kind = Kind::Access, .access = ir::AccessMode::Read};
    names["write"] = {.kind = Kind::Access, .access = ir::AccessMode::Write};
    names["read_write"] = {.kind = Kind::Access, .access = ir::AccessMode::ReadWrite};
    for (const std::string_view format : storage_formats()) names[format] = {Kind::Format};
    names["bitcast"] = {Kind::Bitcast};
    for (const Builtin& builtin : builtins())
      names[builtin.name] = {.kind = Kind::Function, .function = &builtin};
  }

  std::unordered_map<std::string_view, Predeclared> names;

 private:
  void add_types() {
    for (const Scalar scalar : {Scalar::Bool, Scalar::I32, Scalar::U32, Scalar::F32, Scalar::F16}) {
      names[name_of(scalar)] = {Kind::Type, ir::scalar_type(scalar)};
    }
    for (uint32_t count = 2; count <= 4; ++count) {
      add_shape(fmt::format("vec{}", count), ir::vector_type(Scalar::F32, count));
      for (uint32_t rows = 2; rows <= 4; ++rows) {
        add_shape(fmt::format("mat{}x{}", count, rows), ir::matrix_type(Scalar::F32, count, rows));
      }
    }
    names["array"] = {Kind::Array};
    names["atomic"] = {Kind::Atomic};
    names["ptr"] = {Kind::Pointer};
    names["sampler"] = names["sampler_comparison"] = {Kind::Sampler};
    for (const Texture& texture : texture_kinds())
      names[spellings_.emplace_back(texture.keyword())] = {.kind = Kind::Texture, .texture = &texture};
  }

  /// Adds a type generator such as `vec3`, and its aliases such as `vec3f`.
  void add_shape(const std::string& name, const Type* shape) {
    names[spellings_.emplace_back(name)] = {Kind::Shape, shape};
    for (const auto& [suffix, scalar] :
         {std::pair{'f', Scalar::F32}, {'h', Scalar::F16}, {'i', Scalar::I32}, {'u', Scalar::U32}}) {
      if (shape->is(Type::Kind::Matrix) && !is_float(scalar)) continue;
      names[spellings_.emplace_back(name + suffix)] = {Kind::Type, with_scalar(shape, scalar)};
    }
  }

  std::deque<std::string> spellings_;
};

const Table& table() {
  static const Table instance;
  return instance;
}

}  // namespace

const Predeclared* find_predeclared(std::string_view name) {
  const auto found = table().names.find(name);
  return found == table().names.end() ? nullptr : &found->second;
}

Names predeclared_names() {
  Names names;
  for (const auto& entry : table().names) names.push_back(entry.first);
  std::ranges::sort(names);
  return names;
}

std::string_view unsupported_feature_of(std::string_view name) {
  if (name == "immediate") return "immediate_address_space";
  if (name == "atomicStoreMin" || name == "atomicStoreMax") return "atomic_vec2u_min_max";
  if (name == "buffer" || name == "bufferView" || name == "bufferArrayView" || name == "bufferLength")
    return "buffer_view";
  return {};
}

Fault unsupported(Span span, std::string_view feature) {
  return {span, "the WGSL feature '{}' is not supported", feature};
}

}  // namespace lanework::wgsl
