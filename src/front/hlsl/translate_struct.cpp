#include <algorithm>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {

using Kind = Type::Kind;

void Translator::declare_struct(const Decl& decl) {
  if (!decl.is_defined) return;
  // A function is translated once for each of its instances, but its structs must stay the same.
  const Type* known = function_ ? defined_types_[id_of(decl)] : nullptr;
  Scope& scope = known ? *known->scope : new_scope();
  Symbol unnamed;
  Symbol& symbol = decl.name ? add(decl, Symbol::Kind::Type) : unnamed;
  symbol.members = &scope;
  if (decl.template_parameters) symbol.templates = {scope_->instantiation->origin};
  const Setting inside(scope_, &scope);
  symbol.declared.type = known ? known : define_struct(decl);
  // Methods are declared last, since they may use the struct's type and all its members.
  for (const Decl* member : decl.members) {
    if (member->kind != Decl::Kind::Function) continue;
    if (member->name.scope) throw Fault(member->name.span, "a member's name cannot be qualified");
    const Type* owner = member->type->has(ast::kStatic) ? nullptr : scope.type;
    try {
      member->template_parameters ? declare_template(*member, owner, decl.end)
                                  : declare_function(*member, owner, decl.end);
    } catch (const Fault& fault) {
      if (!fault.is_unsupported) throw;
      refuse(*member, std::make_shared<Fault>(fault));
    }
  }
}

/// Declares all that a struct has but its methods, in the current scope.
const Type* Translator::define_struct(const Decl& decl) {
  const uint32_t id = id_of(decl);
  std::vector<Member> members;
  for (const ast::TypeName* base : decl.bases) inherit(*base, members);
  for (const Decl* member : decl.members) {
    if (member->kind == Decl::Kind::Function) continue;
    if (member->kind == Decl::Kind::Namespace || member->kind == Decl::Kind::ConstantBuffer ||
        (member->name.scope && member->kind != Decl::Kind::Using))
      throw Fault(member->name.span, "'{}' cannot be declared inside a struct", member->name.text);
    const bool is_variable = member->kind == Decl::Kind::Variable;
    if (is_variable && !member->type->has(ast::kStatic)) {
      survey_.entities[id].is_precise |= member->type->has(ast::kPrecise);
      declare_field(*member, members);
    } else if (is_variable && member->type->has(ast::kConst) && !member->value) {
      refuse(*member,
             std::make_shared<Fault>(Fault(member->name.span, "'{}' has no value yet", member->name.text)));
    } else if (member->template_parameters) {
      declare_template(*member, nullptr, decl.end);
    } else {
      declare(*member);
    }
  }
  if (survey_.entities[id].is_precise) survey_.always_reached.push_back(id);
  const std::string_view name = decl.template_parameters ? scope_->instantiation->name
                                : decl.name              ? decl.name.text
                                                         : "Unnamed";
  return scope_->type = defined_types_[id] =
             types_.structure(name, std::move(members), scope_, decl.name.span, id);
}

/// A base that has data is the first member. Any other adds only its names.
void Translator::inherit(const ast::TypeName& name, std::vector<Member>& members) {
  const Type* base = type_of(name).type;
  if (!base->scope) throw Fault(name.span, "a struct cannot inherit from '{}'", to_string(base));
  if (base->scalars != 0 && !members.empty())
    throw Fault(name.span, "only one of a struct's bases can have data")
        .label(members[0].span, "this one has too");
  if (base->scalars != 0)
    members.push_back({.name = "base", .span = name.span, .type = base, .is_base = true});
  scope_->inherit(*base->scope, name.span);
}

void Translator::declare_field(const Decl& decl, std::vector<Member>& members) {
  if (decl.value) throw Fault(decl.value->span, "a member cannot have an initialiser");
  const Member member = member_of(decl, type_of(decl));
  // The parser cannot tell a width that is a name from a semantic.
  const bool may_have_width = member.type->is(Kind::Scalar) && !is_float(member.type->base);
  const Symbol* named = member.semantic && may_have_width ? find(member.semantic) : nullptr;
  const Expr by_name{.span = member.semantic.span, .name = member.semantic};
  const Expr* width =
      named && named->value.is_constant() && named->is_const ? &by_name : decl.annotations->width;
  if (!width && !decl.name) throw Fault(decl.type->span, "this member needs a name, or a width");
  if (width && !may_have_width)
    throw Fault(decl.type->span, "a bit-field is an integer, not '{}'", to_string(member.type));
  width ? declare_bit_field(decl, member, *width, members) : members.push_back(member);
  if (!decl.name) return;
  Symbol& symbol = add(decl, Symbol::Kind::Field);
  symbol.owner = scope_;
  symbol.position = members.size() - 1;
  if (width) symbol.field = members.back().fields.size() - 1;
}

/// Neighbouring bit-fields of one size share an integer for as long as they fit, from its lowest bit up. One
/// of no width ends that integer. As in DXC, one with no name still takes an item of a list in braces.
void Translator::declare_bit_field(const Decl& decl, const Member& member, const Expr& width,
                                   std::vector<Member>& members) {
  const Scalar base = member.type->base;
  const Type* unit = types_.numeric(base == Scalar::Bool ? Scalar::U32 : unsigned_of(base));
  const uint32_t bits = bits_in(unit->base);
  BitField field{decl.name.text, member.type, 0,
                 whole_number(width, "the width of a bit-field", decl.name ? 1 : 0, bits)};
  const BitField* last =
      members.empty() || members.back().fields.empty() ? nullptr : &members.back().fields.back();
  if (field.width == 0 && !last) return;
  if (field.width == 0 && members.back().type != unit)
    throw unsupported(width.span, "bit-fields of no width that differ in size from the one before");
  if (last && members.back().type == unit && (last->width != 0 || field.width == 0) &&
      last->shift + last->width + field.width <= bits) {
    field.shift = field.width == 0 ? 0 : last->shift + last->width;
    if (decl.name) members.back().name = keep(fmt::format("{}_{}", members.back().name, field.name));
  } else {
    members.push_back({.name = decl.name ? field.name : keep(fmt::format("unnamed{}", members.size())),
                       .span = member.span,
                       .type = unit});
  }
  members.back().fields.push_back(field);
}

Operand Translator::as_base(Operand object, const Scope& base) {
  while (object.type->scope != &base) {
    const std::vector<Member>& members = object.type->members;
    if (members.empty() || !members[0].is_base || !members[0].type->scope->reaches(base))
      return {emit_.at(object.span).zero(base.type)};
    object = part_of(object, emit_.builder.u32(0), object.span);
  }
  return object;
}

Operand Translator::field_of(const Operand& object, const Symbol& field, Span span) {
  const uint32_t position = field.position.value_or(0);
  const Operand whole = as_base(object, *field.owner);
  Operand part = part_of(whole, emit_.builder.u32(position), span);
  if (!field.field) return part;
  const BitField& bits = whole.type->members[position].fields[*field.field];
  if (!part.place) return {{bits.type, emit_.field_of(part, bits).ir, span}, {}, part.root};
  return {{bits.type, nullptr, span}, part.place, part.root, part.type, &bits};
}

}  // namespace lanework::hlsl
