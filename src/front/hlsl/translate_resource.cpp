#include <algorithm>
#include <set>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/textures.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

using ir::Op;
using Kind = Type::Kind;

constexpr size_t kMostResources = 100'000;

/// Reads `[[vk::image_format("rgba16f")]]`. Returns null if the name is not one that follows the pattern.
const TexelFormat* image_format(const ast::Decl& decl) {
  const ast::Attribute* attribute = find_attribute(decl, "image_format");
  if (!attribute || attribute->arguments.size() != 1) return nullptr;
  std::string name(attribute->arguments[0]->name.text);
  std::erase(name, '"');
  if (name == "r11g11b10f") return find_texel_format("rg11b10ufloat");
  for (const auto& [suffix, encoding] : {std::pair<std::string_view, std::string_view>{"ui", "uint"},
                                         {"i", "sint"},
                                         {"f", "float"},
                                         {"snorm", "snorm"}}) {
    if (name.ends_with(suffix))
      return find_texel_format(name.replace(name.size() - suffix.size(), suffix.size(), encoding));
  }
  return find_texel_format(name + "unorm");
}

lanework::Type reflect_buffer(const Type* buffer, const std::shared_ptr<const lanework::Type>& element) {
  return {.kind = lanework::Type::Kind::Array,
          .name = to_string(buffer),
          .scalar = element->scalar,
          .size = element->size,
          .align = element->align,
          .element = element,
          .stride = element->size,
          .is_untyped = !buffer->element};
}

}  // namespace

const ir::Type* Translator::array_behind(const Type* buffer, uint8_t access_kinds) {
  if (buffer->element) {
    const Layout* layout = layouts_.of(buffer->element, Packing::Tight, buffer->is_row_major);
    return module_.types.array(layouts_.mirror(layout, Packing::Tight), 0);
  }
  return module_.types.array(ir::scalar_type(is_of_halves(access_kinds) ? Scalar::U16 : Scalar::U32), 0);
}

void Translator::declare_resources(const Decl& decl, const Declared& declared) {
  if (decl.value) throw Fault(decl.value->span, "a resource cannot have an initialiser");
  Site site{decl, id_of(decl), std::string(decl.name.text), 0, declared.modifiers};
  const Value numbers = declare_resources(site, declared.type);
  Symbol& symbol = add(decl, Symbol::Kind::Value);
  symbol.global = site.id;
  symbol.is_resource = true;
  symbol.value = numbers;
}

/// Binds each resource in a type, and returns the constant that numbers them.
Value Translator::declare_resources(Site& site, const Type* type) {
  if (type->is_resource()) {
    if (resources_.size() == kMostResources)
      throw Fault(site.decl.name.span, "'{}' passes the limit of {} resources", site.decl.name.text,
                  kMostResources);
    type->is(Kind::Buffer) ? declare_buffer(site, type) : declare_handle(site, type);
    ++site.position;
    return emit_.constant(type, {Scalar::U32, resources_.size()});
  }
  if (!type->holds_resources)
    throw unsupported(site.decl.name.span, "globals that hold both resources and data");
  const std::string whole = site.name;
  return emit_.generate(type, [&](uint32_t i) {
    site.name = type->is(Kind::Array)      ? fmt::format("{}[{}]", whole, i)
                : type->members[i].is_base ? whole
                                           : fmt::format("{}.{}", whole, type->members[i].name);
    return declare_resources(site, type->part(i));
  });
}

void Translator::declare_buffer(const Site& site, const Type* type) {
  const BufferKind kind = type->buffer;
  if (kind.form == BufferForm::Constant) {
    bind_constants(site, type->element);
    resources_.back().type = type;
    return;
  }
  const Type* element = type->element ? type->element : types_.numeric(Scalar::U32);
  const auto reflected = layouts_.reflect(layouts_.of(element, Packing::Tight, type->is_row_major));
  ir::BindingInfo info{.writable = kind.is_writable,
                       .reflected = std::make_shared<lanework::Type>(reflect_buffer(type, reflected))};
  if (kind.form == BufferForm::Typed && bits_in(element->base) != 64)
    info.texture = texture_of(type, site.modifiers);
  const ir::Variable variable{
      .type = array_behind(type, plan_ ? plan_->survey.entities[site.id].access_kinds : 0),
      .is_typed = info.texture.has_value()};
  bind(site, type, kind.is_writable ? 'u' : 't', std::move(info), variable);
  if (!kind.is_writable || kind.form == BufferForm::Typed || kind.form == BufferForm::ByteAddress) return;

  ir::Variable counter{
      .space = ir::Space::Storage, .type = ir::scalar_type(Scalar::U32), .span = site.decl.name.span};
  ir::Module* home = &spare_;
  if (is_wanted(site.id) && plan_ && plan_->reached[ast::kCountersId]) {
    const std::vector<Survey::Binding>& bindings = plan_->survey.bindings;
    const auto own = std::ranges::find(bindings, resources_.size() - 1, &Survey::Binding::counter_of);
    if (own != bindings.end()) {
      home = &module_;
      counter.name = keep(own->info.name);
      counter.group = own->info.group;
      counter.binding = own->info.binding;
    }
  }
  resources_.back().counter = home->add_variable(counter)->pointer;
}

void Translator::declare_handle(const Site& site, const Type* type) {
  ir::BindingInfo info{.space = ir::Space::Handle,
                       .writable = type->buffer.is_writable,
                       .reflected = std::make_shared<lanework::Type>(
                           lanework::Type{lanework::Type::Kind::Opaque, to_string(type)}),
                       .is_comparison = type->is_comparison};
  const ir::Type* held = ir::sampler_type(type->is_comparison);
  if (type->is(Kind::Texture)) {
    ir::Texture& texture = info.texture.emplace(texture_of(type, site.modifiers));
    const TexelFormat* named = info.writable ? image_format(site.decl) : nullptr;
    if (named && named->scalar() == texture.scalar) texture.format = named;
    held = ir::texture_type(texture);
  }
  const char register_class = type->is(Kind::Sampler) ? 's' : info.writable ? 'u' : 't';
  bind(site, type, register_class, std::move(info), {.type = held});
}

void Translator::declare_constant_buffer(const Decl& decl) {
  ConstantBuffer buffer{id_of(decl)};
  {
    const Setting inside(constant_buffer_, &buffer);
    for (const Decl* member : decl.members) declare(*member);
  }
  finish_constant_buffer(decl, std::move(buffer));
}

void Translator::declare_uniform(const Decl& decl, const Declared& declared) {
  const Type* type = emit_.discarding([&] { return initializer(decl, declared.type).type; });
  if (decl.value) {
    emit_.warn(Fault(decl.value->span, "this initialiser is ignored, since '{}' comes from a constant buffer",
                     decl.name.text)
                   .note("a constant of the source's own is 'static const'"));
  }
  if (type->scalars == 0) throw Fault(decl.type->span, "a buffer cannot hold '{}'", to_string(type));
  Symbol& symbol = add(decl, Symbol::Kind::Variable);
  if (declared.is_constant_buffer) {
    symbol.global = symbol.id;
    symbol.address = constants_at(bind_constants({decl, symbol.id, std::string(decl.name.text)}, type), type);
    return;
  }
  // Use a placeholder variable until `finish_constant_buffer` lays out the whole buffer.
  symbol.global = constant_buffer_->id;
  symbol.address = {
      type, spare_.add_variable({.space = ir::Space::Uniform, .type = type->ir, .writable = false})->pointer};
  Member member = member_of(decl, {type, declared.is_row_major});
  member.offset = packed_offset(*decl.annotations);
  if (decl.annotations->slot) member.offset = packed_offset({.row = decl.annotations->slot});
  constant_buffer_->members.push_back(member);
  constant_buffer_->symbols.push_back(&symbol);
}

void Translator::finish_constant_buffer(const Decl& decl, ConstantBuffer buffer) {
  if (buffer.members.empty()) return;
  std::set<std::string_view> names;  // Globals in different namespaces may share a name.
  for (Member& member : buffer.members) {
    if (!names.insert(member.name).second)
      member.name = module_.keep(fmt::format("{}_{}", member.name, names.size()));
    names.insert(member.name);
  }
  const Type* type = types_.structure(decl.name.text, std::move(buffer.members), nullptr, decl.name.span);
  const Address address =
      constants_at(bind_constants({decl, buffer.id, std::string(decl.name.text)}, type), type);
  for (uint32_t i = 0; i < buffer.symbols.size(); ++i) {
    buffer.symbols[i]->address = address;
    buffer.symbols[i]->position = i;
  }
}

const ir::Type* Translator::constants_behind(const Type* type) {
  const Layout* layout = layouts_.of(type, Packing::Rows, false);
  const ir::Type* mirror = layouts_.mirror(layout, Packing::Rows);
  return mirror ? mirror
                : module_.types.array(ir::scalar_type(Scalar::U32), round_up(layout->size, kRowBytes) / 4);
}

Address Translator::constants_at(ir::Value* pointer, const Type* type) {
  ir::Value* start =
      pointer->type->element->is(ir::Type::Kind::Array) ? module_.constant(Scalar::U32, 0) : nullptr;
  return {type, pointer, layouts_.of(type, Packing::Rows, false), start, start};
}

ir::Value* Translator::bind_constants(const Site& site, const Type* type) {
  const Layout* layout = layouts_.of(type, Packing::Rows, false);
  if (layout->size > kConstantBufferBytes) {
    throw Fault(site.decl.name.span, "'{}' passes the limit of {} GiB for a constant buffer", site.name,
                kConstantBufferBytes >> 30);
  }
  lanework::Type reflected = *layouts_.reflect(layout);
  reflected.size = round_up(reflected.size, kRowBytes);
  reflected.align = kRowBytes;
  return bind(
      site, type, 'b',
      {.space = ir::Space::Uniform, .reflected = std::make_shared<lanework::Type>(std::move(reflected))},
      {.type = constants_behind(type)});
}

ir::Value* Translator::bind(const Site& site, const Type* type, char register_class, ir::BindingInfo info,
                            ir::Variable variable) {
  const Span span = site.decl.name.span;
  info.name = site.name;
  if (const auto [other, is_new] = binding_names_.try_emplace(site.name, span); !is_new)
    throw Fault(span, "two resources are called '{}'", site.name).label(other->second, "the other is here");
  const bool has_register = read_register(site, register_class, info);
  const ir::BindingInfo& numbered = plan_ ? plan_->survey.bindings[resources_.size()].info : info;
  variable.name = keep(site.name);
  variable.space = info.space;
  variable.writable = info.writable;
  variable.span = span;
  variable.group = numbered.group;
  variable.binding = numbered.binding;
  variable.is_coherent = info.writable && (site.modifiers & ast::kCoherent) != 0;
  survey_.bindings.push_back({site.id, register_class, std::move(info), key_of(type)});
  return resources_
      .emplace_back(Resource{site.id, type, add_variable(site.id, variable), nullptr, has_register})
      .pointer;
}

void Translator::finish_buffers() {
  constexpr ast::Annotations kNone;
  const Span first_global = globals_.members.empty() ? Span() : globals_.members[0].span;
  survey_.entities[ast::kGlobalsId].name = {"$Globals", first_global};
  finish_constant_buffer(
      {.id = ast::kGlobalsId, .name = survey_.entities[ast::kGlobalsId].name, .annotations = &kNone},
      std::move(globals_));
  if (!plan_) assign_registers();
}

/// A number that is not a constant may be that of any resource of its type in the array that it was taken
/// from, or else of any that is used as a value.
Value Translator::pointer_to(const Operand& resource, bool is_counter) {
  const Type* type = resource.type;
  ir::Value* number = resource.place ? hlsl::load(emit_.at(resource.span), resource.place).ir : resource.ir;
  const auto pointer_of = [&](const Resource& own) { return is_counter ? own.counter : own.pointer; };
  if (number->is_constant() && number->bits() != 0)
    return {type, pointer_of(resources_[number->bits() - 1]), resource.span};

  ir::Builder& builder = emit_.at(resource.span).builder;
  ir::Values operands{number};
  ir::Values pointers;
  const bool is_element = resource.root && resource.root->is_resource;
  for (uint32_t i = 0; plan_ && i < resources_.size(); ++i) {
    const Resource& own = resources_[i];
    const uint8_t access_kinds = plan_->survey.entities[own.id].access_kinds;
    if (own.type != type || !is_wanted(own.id) ||
        (is_element ? own.id != resource.root->id : (access_kinds & kAsValue) == 0))
      continue;
    operands.push_back(builder.u32(i + 1));
    pointers.push_back(pointer_of(own));
  }
  operands.insert(operands.end(), pointers.begin(), pointers.end());

  const bool is_constants = type->is(Kind::Buffer) && type->buffer.form == BufferForm::Constant;
  const ir::Type* held = is_counter                ? ir::scalar_type(Scalar::U32)
                         : is_constants            ? constants_behind(type->element)
                         : type->is(Kind::Buffer)  ? array_behind(type, 0)
                         : type->is(Kind::Texture) ? ir::texture_type(texture_of(type))
                                                   : ir::sampler_type(type->is_comparison);
  const ir::Type* generic = module_.types.pointer(
      is_constants             ? ir::Space::Uniform
      : type->is(Kind::Buffer) ? ir::Space::Storage
                               : ir::Space::Handle,
      held, type->buffer.is_writable ? ir::AccessMode::ReadWrite : ir::AccessMode::Read);
  return {type, builder.emit(Op::Choose, pointers.empty() ? generic : pointers[0]->type, std::move(operands)),
          resource.span};
}

void Translator::note_access(const Operand& resource, uint8_t access_kinds) {
  const bool is_named = resource.root && resource.root->is_resource;
  (is_named ? survey_.entities[resource.root->id].access_kinds
            : survey_.value_access_kinds[key_of(resource.type)]) |= access_kinds;
}

/// HLSL's device barrier also orders textures, and publishes what was written to a coherent resource.
void Translator::match_barriers_to_resources() {
  const auto is_written_texture = [](const ir::Variable* any) {
    return any->space == ir::Space::Handle && any->writable;
  };
  const bool has_textures = std::ranges::any_of(module_.variables, is_written_texture);
  const bool is_coherent = std::ranges::any_of(module_.variables, &ir::Variable::is_coherent);
  const auto visit = [&](const auto& self, ir::Block& block) -> void {
    ir::Builder builder(module_, block);
    for (ir::Inst* inst : std::exchange(block.insts, {})) {
      builder.origin = inst->origin;
      if (inst->op == Op::StorageBarrier && is_coherent) builder.append(Op::StorageFence);
      block.insts.push_back(inst);
      if (inst->op == Op::StorageBarrier && has_textures) builder.append(Op::TextureBarrier);
      for (ir::Block& inner : inst->blocks) self(self, inner);
    }
  };
  for (ir::Function* function : module_.functions) visit(visit, function->body);
}

}  // namespace lanework::hlsl
