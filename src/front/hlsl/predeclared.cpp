#include "front/hlsl/predeclared.h"

#include <algorithm>
#include <string>
#include <unordered_map>
#include <unordered_set>

namespace lanework::hlsl {
namespace {

using Kind = PredeclaredType::Kind;

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using Table = std::unordered_map<std::string, PredeclaredType, TextHash, std::equal_to<>>;

// 16-bit types are always enabled, so the minimum-precision types have exactly 16 bits.
constexpr std::pair<Scalar, std::string_view> kScalarNames[] = {
    {Scalar::Bool, "bool"},
    {Scalar::I32, "int int32_t"},
    {Scalar::U32, "uint uint32_t dword"},
    {Scalar::F32, "float float32_t"},
    {Scalar::F16, "half float16_t min16float min10float"},
    {Scalar::I16, "int16_t min16int min12int"},
    {Scalar::U16, "uint16_t min16uint"},
    {Scalar::I64, "int64_t"},
    {Scalar::U64, "uint64_t"},
    {Scalar::F64, "double float64_t"},
};

constexpr std::pair<std::string_view, std::string_view> kUnsupported[] = {
    {"multisampled textures", "Texture2DMS Texture2DMSArray RWTexture2DMS RWTexture2DMSArray"},
    {"feedback textures", "FeedbackTexture2D FeedbackTexture2DArray"},
    {"texture buffers", "TextureBuffer"},
    {"Direct3D 9's textures and samplers", "texture sampler1D sampler2D sampler3D samplerCUBE"},
    {"strings", "string"},
    {"rasterizer-ordered views",
     "RasterizerOrderedBuffer RasterizerOrderedByteAddressBuffer RasterizerOrderedStructuredBuffer "
     "RasterizerOrderedTexture1D RasterizerOrderedTexture1DArray RasterizerOrderedTexture2D "
     "RasterizerOrderedTexture2DArray RasterizerOrderedTexture3D"},
    {"ray queries", "RayQuery"},
    {"ray-tracing types",
     "RaytracingAccelerationStructure RayDesc BuiltInTriangleIntersectionAttributes RAY_FLAG "
     "COMMITTED_STATUS CANDIDATE_TYPE GlobalRootSignature LocalRootSignature TriangleHitGroup "
     "ProceduralPrimitiveHitGroup "
     "SubobjectToExportsAssociation RaytracingShaderConfig RaytracingPipelineConfig "
     "RaytracingPipelineConfig1 StateObjectConfig"},
    {"the types of graphics stages", "InputPatch OutputPatch PointStream LineStream TriangleStream"},
};

void add_shapes(Table& table, std::string_view scalar, PredeclaredType type) {
  for (uint32_t rows = 0; rows <= 4; ++rows) {
    for (uint32_t columns = rows == 0 ? 0 : 1; columns <= 4; ++columns) {
      type.shape = {rows, columns};
      table[spell(scalar, type.shape)] = type;
    }
  }
}

Table make_table() {
  Table table{{"void", {.kind = Kind::Void}},
              {"vector", {.kind = Kind::Vector, .shape = {0, 4}}},
              {"matrix", {.kind = Kind::Matrix, .shape = {4, 4}}},
              {"ConstantBuffer", {.kind = Kind::ConstantBuffer}},
              {"sampler", {.kind = Kind::Sampler}},
              {"SamplerState", {.kind = Kind::Sampler}},
              {"SamplerComparisonState", {.kind = Kind::Sampler, .is_comparison = true}},
              {"int8_t4_packed", {.base = Scalar::U32}},
              {"uint8_t4_packed", {.base = Scalar::U32}}};
  for (const auto& [base, names] : kScalarNames) {
    for (const std::string_view name : split(names)) add_shapes(table, name, {.base = base});
  }
  for (const bool is_writable : {false, true}) {
    for (const auto form : {BufferForm::Structured, BufferForm::Typed, BufferForm::ByteAddress})
      table[name_of({form, is_writable})] = {.kind = Kind::Buffer, .buffer = {form, is_writable}};
    for (int i = 0; i <= static_cast<int>(is_writable ? ir::Dimension::D3 : ir::Dimension::CubeArray); ++i) {
      const auto dimension = static_cast<ir::Dimension>(i);
      table[name_of(dimension, is_writable)] = {
          .kind = Kind::Texture, .buffer = {.is_writable = is_writable}, .dimension = dimension};
    }
  }
  for (const auto form : {BufferForm::Append, BufferForm::Consume})
    table[name_of({form, true})] = {.kind = Kind::Buffer, .buffer = {form, true}};
  for (const auto& [family, names] : kUnsupported) {
    for (const std::string_view name : split(names))
      table[std::string(name)] = {.kind = Kind::Unsupported, .family = family};
  }
  return table;
}

const Table& table() {
  static const Table types = make_table();
  return types;
}

}  // namespace

const PredeclaredType* find_predeclared_type(std::string_view name) {
  const auto found = table().find(name);
  return found == table().end() ? nullptr : &found->second;
}

Names predeclared_type_names() {
  Names names;
  for (const auto& [name, type] : table()) {
    if (type.kind != Kind::Unsupported) names.push_back(name);
  }
  std::ranges::sort(names);
  return names;
}

bool is_keyword(std::string_view name) {
  static const Names list = split(
      "bool break case cbuffer class column_major const continue default discard do double else enum export "
      "extern false float for goto groupshared half if in inline inout int interface namespace operator out "
      "packoffset register return row_major sizeof static struct switch tbuffer template this true typedef "
      "typename uniform union unsigned using void volatile while");
  static const std::unordered_set<std::string_view> keywords(list.begin(), list.end());
  return keywords.contains(name);
}

std::string_view operator_function(std::string_view symbol) {
  static const Names names = split(
      "operator+ operator- operator* operator/ operator% operator& operator| operator^ operator<< operator>> "
      "operator== operator!= operator< operator<= operator> operator>= operator&& operator|| operator! "
      "operator~ operator[] operator() operator+= operator-= operator*= operator/= operator%= operator&= "
      "operator|= operator^= operator<<= operator>>=");
  const auto found = std::ranges::find(names, symbol, [](std::string_view name) { return name.substr(8); });
  return found == names.end() ? "" : *found;
}

Fault not_hlsl(Span span) { return {span, "this is GLSL, and lanework reads only HLSL and WGSL"}; }

Fault unsupported(Span span, std::string_view what) {
  return unsupported({span, "{} are not supported", what});
}

Fault unsupported(Fault fault) {
  fault.is_unsupported = true;
  return fault;
}

}  // namespace lanework::hlsl
