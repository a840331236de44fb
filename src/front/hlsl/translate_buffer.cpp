#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include "base/parse_number.h"
#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {
namespace {

/// The size limit of a constant buffer, which keeps 32-bit offsets into it far from overflow.
constexpr uint64_t kConstantBufferBytes = 1 << 30;

/// Parses the number after a prefix, such as the 3 of `t3` or `space3`.
uint32_t number_after(std::string_view prefix, const ast::Name& word, std::string_view what) {
  const bool has_prefix =
      word.text.starts_with(prefix) || (prefix.size() == 1 && (word.text[0] | 0x20) == prefix[0]);
  const auto number = has_prefix ? parse_number<uint32_t>(word.text.substr(prefix.size())) : std::nullopt;
  if (!number) throw Fault(word.span, "expected {}, such as '{}0', found '{}'", what, prefix, word.text);
  return *number;
}

std::optional<uint32_t> packed_offset(const ast::Annotations& annotations) {
  if (!annotations.row) return std::nullopt;
  const uint64_t row = uint64_t{kRowBytes} * number_after("c", annotations.row, "a row");
  const ast::Name& component = annotations.component;
  const size_t position = component ? std::string_view("xyzwrgba").find(component.text) : 0;
  if (component.text.size() > 1 || position == std::string_view::npos)
    throw Fault(component.span, "expected 'x', 'y', 'z' or 'w', found '{}'", component.text);
  return std::min(row, kConstantBufferBytes) + position % 4 * 4;
}

/// Whether a byte-address buffer becomes an array of u16 rather than u32. A 32-bit store splits into two
/// 16-bit stores, whereas a 16-bit store into a u32 takes two atomics.
bool is_of_halves(uint8_t access_kinds) {
  return !(access_kinds & kAtomics) &&
         ((access_kinds & kHalfStores) || ((access_kinds & kHalfLoads) && !(access_kinds & kWords)));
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

void Translator::declare_buffer(const Decl& decl, const Type* type) {
  if (decl.value) throw Fault(decl.value->span, "a buffer cannot have an initialiser");
  const ir::Type* held = array_behind(type, plan_ ? plan_->survey.entities[decl.id].access_kinds : 0);
  const Type* element = type->element ? type->element : types_.numeric(Scalar::U32);
  const auto reflected = layouts_.reflect(layouts_.of(element, Packing::Tight, type->is_row_major));
  Symbol& symbol = add(decl, Symbol::Kind::Value);
  symbol.global = decl.id;
  symbol.value = {type,
                  bind(decl, type->buffer.is_writable ? 'u' : 't', held, reflect_buffer(type, reflected))};
  buffer_ids_[symbol.value.ir] = decl.id;
}

/// Updates the reflected types of byte-address buffers for how they are accessed. An array of u16 may have an
/// odd length, and 64-bit atomics need 8-byte alignment.
void Translator::reflect_byte_address_buffers() {
  for (auto& [id, register_class, info] : survey_.bindings) {
    const uint8_t access_kinds = survey_.entities[id].access_kinds;
    if (!is_of_halves(access_kinds) && !(access_kinds & kWideScalars)) continue;
    lanework::Type adjusted = *info.reflected;
    adjusted.align = is_of_halves(access_kinds) ? 2 : access_kinds & kWideAtomics ? 8 : 4;
    if (access_kinds & kWideScalars) adjusted.widest_scalar = 8;
    info.reflected = std::make_shared<lanework::Type>(std::move(adjusted));
  }
}

void Translator::declare_constant_buffer(const Decl& decl) {
  ConstantBuffer buffer;
  ConstantBuffer* outer = std::exchange(constant_buffer_, &buffer);
  buffer.id = decl.id;
  for (const Decl* member : decl.members) declare(*member);
  constant_buffer_ = outer;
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
    symbol.global = decl.id;
    symbol.address = bind_constants(decl, type);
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
  const Address address = bind_constants(
      decl, types_.structure(decl.name.text, std::move(buffer.members), nullptr, decl.name.span));
  for (uint32_t i = 0; i < buffer.symbols.size(); ++i) {
    buffer.symbols[i]->address = address;
    buffer.symbols[i]->position = i;
  }
}

Address Translator::bind_constants(const Decl& decl, const Type* type) {
  const Layout* layout = layouts_.of(type, Packing::Rows, false);
  if (layout->size > kConstantBufferBytes) {
    throw Fault(decl.name.span, "'{}' passes the limit of {} GiB for a constant buffer", decl.name.text,
                kConstantBufferBytes >> 30);
  }
  lanework::Type reflected = *layouts_.reflect(layout);
  reflected.size = round_up(reflected.size, kRowBytes);
  reflected.align = kRowBytes;
  if (const ir::Type* mirror = layouts_.mirror(layout, Packing::Rows))
    return {type, bind(decl, 'b', mirror, std::move(reflected)), layout};
  const ir::Type* words = module_.types.array(ir::scalar_type(Scalar::U32), reflected.size / 4);
  ir::Value* start = module_.constant(Scalar::U32, 0);
  return {type, bind(decl, 'b', words, std::move(reflected)), layout, start, start};
}

ir::Value* Translator::bind(const Decl& decl, char register_class, const ir::Type* held,
                            lanework::Type reflected) {
  ir::BindingInfo info{.name = std::string(decl.name.text),
                       .space = register_class == 'b' ? ir::Space::Uniform : ir::Space::Storage,
                       .writable = register_class == 'u',
                       .reflected = std::make_shared<lanework::Type>(std::move(reflected))};
  if (const auto [other, is_new] = binding_names_.try_emplace(decl.name.text, decl.name.span); !is_new)
    throw Fault(decl.name.span, "two buffers are called '{}'", decl.name.text)
        .label(other->second, "the other is here");
  const ast::Annotations& given = *decl.annotations;
  bool is_numbered = false;
  for (const ast::Attribute& attribute : decl.attributes) {
    if (!attribute.name.scope || attribute.name.text != "binding") continue;
    if (attribute.arguments.empty() || attribute.arguments.size() > 2)
      throw Fault(attribute.span, "'vk::binding' takes a binding, and perhaps a set");
    info.binding = whole_number(*attribute.arguments[0], "a binding", 0);
    if (attribute.arguments.size() == 2) info.group = whole_number(*attribute.arguments[1], "a set", 0);
    is_numbered = true;
  }
  if (given.slot) {
    const std::string what =
        fmt::format("a register for {}", register_class == 'b'   ? "a constant buffer"
                                         : register_class == 'u' ? "a buffer that can be written"
                                                                 : "a read-only buffer");
    info.binding = number_after({&register_class, 1}, given.slot, what);
    info.group = 0;
    is_numbered = true;
  }
  if (given.space) info.group = number_after("space", given.space, "a space");

  ir::Value* pointer = add_variable(decl.id, {.name = keep(decl.name.text),
                                              .space = info.space,
                                              .type = held,
                                              .writable = info.writable,
                                              .span = decl.name.span});
  survey_.bindings.push_back({decl.id, register_class, std::move(info)});
  registers_.push_back({pointer->variable, is_numbered});
  return pointer;
}

/// Finishes `$Globals` and assigns registers. A buffer without an explicit register takes the lowest free one
/// of its class. As in DXC, `$Globals` is assigned first.
void Translator::finish_buffers() {
  constexpr ast::Annotations kNone;
  const Span first_global = globals_.members.empty() ? Span() : globals_.members[0].span;
  survey_.entities[ast::kGlobalsId].name = {"$Globals", first_global};
  finish_constant_buffer(
      {.id = ast::kGlobalsId, .name = survey_.entities[ast::kGlobalsId].name, .annotations = &kNone},
      std::move(globals_));

  struct Bank {
    std::set<uint32_t> taken;
    uint32_t next = 0;
  };
  std::map<std::pair<char, uint32_t>, Bank> banks;
  const auto bank_of = [&](const Survey::Binding& binding) -> Bank& {
    return banks[{binding.register_class, binding.info.group}];
  };
  for (size_t i = 0; i < registers_.size(); ++i) {
    if (registers_[i].is_given) bank_of(survey_.bindings[i]).taken.insert(survey_.bindings[i].info.binding);
  }
  std::vector<size_t> order(registers_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](size_t i) { return survey_.bindings[i].id == ast::kGlobalsId; });
  for (const size_t i : order) {
    ir::BindingInfo& info = survey_.bindings[i].info;
    if (!registers_[i].is_given) {
      Bank& bank = bank_of(survey_.bindings[i]);
      while (bank.taken.contains(bank.next)) ++bank.next;
      info.binding = bank.next++;
    }
    registers_[i].variable->group = info.group;
    registers_[i].variable->binding = info.binding;
  }
}

}  // namespace lanework::hlsl
