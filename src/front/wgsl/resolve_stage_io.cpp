// The inputs and outputs of entry points.
#include <map>

#include "front/wgsl/resolver.h"

namespace lanework::wgsl {
namespace {

using ast::Extension;
using ir::Input;
using typed::BuiltinValue;
using typed::Stage;
using enum BuiltinValue::Uniform;

constexpr uint8_t kCompute = typed::bit(Stage::Compute);
constexpr uint8_t kVertex = typed::bit(Stage::Vertex);
constexpr uint8_t kFragment = typed::bit(Stage::Fragment);
constexpr uint32_t kMostClipDistances = 8;
constexpr uint32_t kMostStageValues = 255;

constexpr BuiltinValue kBuiltinValues[] = {
    {"local_invocation_id", "vec3<u32>", kCompute, 0, Input::LocalInvocationId},
    {"local_invocation_index", "u32", kCompute, 0, Input::LocalInvocationIndex},
    {"global_invocation_id", "vec3<u32>", kCompute, 0, Input::GlobalInvocationId},
    {"global_invocation_index", "u32", kCompute, 0, Input::GlobalInvocationIndex},
    {"workgroup_id", "vec3<u32>", kCompute, 0, Input::WorkgroupId, Workgroup},
    {"workgroup_index", "u32", kCompute, 0, Input::WorkgroupIndex, Workgroup},
    {"num_workgroups", "vec3<u32>", kCompute, 0, Input::NumWorkgroups, Workgroup},
    {"subgroup_invocation_id", "u32", kCompute | kFragment, 0, Input::SubgroupInvocationId, Never,
     Extension::Subgroups},
    {"subgroup_size", "u32", kCompute | kFragment, 0, Input::SubgroupSize, Workgroup, Extension::Subgroups},
    {"subgroup_id", "u32", kCompute, 0, Input::SubgroupId, Subgroup, Extension::Subgroups},
    {"num_subgroups", "u32", kCompute, 0, Input::NumSubgroups, Workgroup, Extension::Subgroups},
    {"vertex_index", "u32", kVertex},
    {"instance_index", "u32", kVertex},
    {"position", "vec4<f32>", kFragment, kVertex},
    {"clip_distances", "array<f32, 1 to 8>", 0, kVertex, {}, Never, Extension::ClipDistances},
    {"front_facing", "bool", kFragment},
    {"frag_depth", "f32", 0, kFragment},
    {"primitive_index", "u32", kFragment, 0, {}, Never, Extension::PrimitiveIndex},
    {"sample_index", "u32", kFragment},
    {"sample_mask", "u32", kFragment, kFragment},
};

bool has_type_of(const BuiltinValue& builtin, const Type* type) {
  if (builtin.name != "clip_distances") return is_scalar_or_vector(type) && to_string(type) == builtin.type;
  return type->is(Type::Kind::Array) && type->element == ir::scalar_type(Scalar::F32) &&
         !type->is_runtime_array() && type->count <= kMostClipDistances;
}

void expect_word(std::string_view word, Span span, std::string_view what, const Names& choices) {
  if (std::ranges::count(choices, word) == 0)
    throw Fault(span, "'{}' is not {}", word, what).offer(word, choices);
}

}  // namespace

const BuiltinValue& Resolver::builtin_value(const ast::Attribute& attribute, const Type* type) const {
  const Span span = attribute.words[0];
  const std::string_view word = text(span);
  const BuiltinValue* builtin = std::ranges::find(kBuiltinValues, word, &BuiltinValue::name);
  if (builtin == std::end(kBuiltinValues)) {
    Names known;
    for (const BuiltinValue& other : kBuiltinValues) known.push_back(other.name);
    throw Fault(span, "unknown built-in value '{}'", word).suggest(word, known);
  }
  if (builtin->extension) require(*builtin->extension, span, word);
  if (!has_type_of(*builtin, type))
    throw Fault(span, "'{}' has the type '{}', not '{}'", word, builtin->type, to_string(type));
  if (const Span mode = attribute.words[1]; mode.known()) {
    if (word != "frag_depth") throw Fault(mode, "only 'frag_depth' takes a second argument");
    expect_word(text(mode), mode, "a depth mode", {"less", "greater"});
  }
  return *builtin;
}

bool Resolver::interpolates_flat(const ast::Attribute& attribute) const {
  const Span kind = attribute.words[0], sampling = attribute.words[1];
  expect_word(text(kind), kind, "a kind of interpolation", {"perspective", "linear", "flat"});
  const bool flat = text(kind) == "flat";
  if (sampling.known()) {
    expect_word(text(sampling), sampling, fmt::format("a sampling for '{}'", text(kind)),
                flat ? Names{"first", "either"} : Names{"center", "centroid", "sample"});
  }
  return flat;
}

Resolver::Io Resolver::io(ast::Attributes attributes, const Type* type, Span span) {
  Io result{.span = span, .type = type};
  if (const ast::Attribute* builtin = find(attributes, Attr::Builtin))
    result.builtin = &builtin_value(*builtin, type);
  result.location = number(attributes, Attr::Location);
  if (result.location && result.builtin) throw Fault(span, "'@location' and '@builtin' cannot go together");
  if (result.location && (!is_scalar_or_vector(type) || type->scalar == Scalar::Bool)) {
    throw Fault(span, "'@location' needs a number or a vector of numbers, not '{}'", to_string(type));
  }
  for (const ast::Attribute& attribute : attributes) {
    if ((attribute.kind == Attr::Interpolate || attribute.kind == Attr::BlendSrc) && !result.location) {
      throw Fault(attribute.span, "'@{}' needs '@location'", name_of(attribute.kind));
    }
    if (attribute.kind == Attr::Interpolate) result.flat = interpolates_flat(attribute);
    if (attribute.kind == Attr::BlendSrc)
      require(Extension::DualSourceBlending, attribute.span, "@blend_src");
    if (attribute.kind == Attr::Invariant && (!result.builtin || result.builtin->name != "position")) {
      throw Fault(attribute.span, "'@invariant' needs '@builtin(position)'");
    }
  }
  result.blend_src = number(attributes, Attr::BlendSrc);
  return result;
}

void Resolver::check_locations(const std::vector<Io>& list) {
  std::vector<const Io*> located;
  for (const Io& item : list) {
    if (item.location) located.push_back(&item);
  }
  const auto blended =
      std::ranges::find_if(located, [](const Io* item) { return item->blend_src.has_value(); });
  if (blended != located.end()) {
    const auto is_source = [](const Io* item) {
      return item->location == 0U && item->blend_src && *item->blend_src <= 1;
    };
    if (located.size() == 2 && std::ranges::all_of(located, is_source) &&
        located[0]->blend_src != located[1]->blend_src && located[0]->type == located[1]->type) {
      return;
    }
    throw Fault((*blended)->span,
                "blending needs exactly two members with a location, of one type, both at location 0")
        .note("one has '@blend_src(0)' and the other '@blend_src(1)'");
  }
  std::map<uint32_t, Span> taken;
  for (const Io* item : located) {
    if (const auto [first, is_new] = taken.emplace(*item->location, item->span); !is_new) {
      throw Fault(item->span, "location {} is used twice", *item->location)
          .label(first->second, "first here");
    }
  }
}

std::vector<Resolver::Io> Resolver::stage_values(ast::Attributes attributes, const Type* type, Span span) {
  allow(attributes, {Attr::Builtin, Attr::Location, Attr::Interpolate, Attr::Invariant},
        "an entry point's parameter or result");
  const Io whole = io(attributes, type, span);
  if (type->members.size() > kMostStageValues) {
    throw Fault(span, "a struct of inputs or outputs has more than {} members, which is the limit",
                kMostStageValues);
  }
  return type->is(Type::Kind::Struct) ? member_io_.at(type) : std::vector{whole};
}

void Resolver::check_stage_values(const std::vector<Io>& list, bool inputs) const {
  const Stage stage = *function_->stage;
  const std::string_view direction = inputs ? "input" : "output";
  std::map<const BuiltinValue*, Span> seen;
  for (const Io& item : list) {
    if (const BuiltinValue* builtin = item.builtin) {
      if (!((inputs ? builtin->input_of : builtin->output_of) & typed::bit(stage))) {
        throw Fault(item.span, "'{}' is not an {} of the {} stage", builtin->name, direction,
                    typed::name_of(stage));
      }
      if (const auto [first, is_new] = seen.emplace(builtin, item.span); !is_new) {
        throw Fault(item.span, "'{}' is an {} twice", builtin->name, direction)
            .label(first->second, "first here");
      }
      continue;
    }
    if (stage == Stage::Compute) throw Fault(item.span, "an input of the compute stage needs '@builtin'");
    if (!item.location)
      throw Fault(item.span, "an {} of an entry point needs '@builtin' or '@location'", direction);
    if (item.blend_src && (inputs || stage != Stage::Fragment))
      throw Fault(item.span, "'@blend_src' is only for the outputs of the fragment stage");
    const bool interpolated = inputs == (stage == Stage::Fragment);
    if (interpolated && is_integer(item.type->scalar) && !item.flat)
      throw Fault(item.span, "an integer that passes between stages needs '@interpolate(flat)'");
  }
  check_locations(list);
}

void Resolver::entry_point(const ast::Decl& decl) {
  std::vector<Io> inputs, outputs;
  for (const ast::Decl* parameter : decl.parts) {
    std::vector<const BuiltinValue*>& builtins = function_->inputs.emplace_back();
    for (const Io& item : stage_values(parameter->attributes, module_[parameter].type, parameter->span)) {
      inputs.push_back(item);
      builtins.push_back(item.builtin);
    }
  }
  check_stage_values(inputs, true);

  if (decl.type) {
    if (function_->stage == Stage::Compute)
      throw Fault(decl.type->span, "a '@compute' entry point cannot return a value");
    outputs = stage_values(decl.result_attributes, function_->result, decl.type->span);
    check_stage_values(outputs, false);
  }
  const auto is_position = [](const Io& item) { return item.builtin && item.builtin->name == "position"; };
  if (function_->stage == Stage::Vertex && std::ranges::none_of(outputs, is_position)) {
    throw Fault(decl.span, "a '@vertex' entry point must return '@builtin(position)'");
  }
}

}  // namespace lanework::wgsl
