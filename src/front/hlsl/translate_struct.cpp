#include <algorithm>

#include "front/hlsl/predeclared.h"
#include "front/hlsl/translator.h"

namespace lanework::hlsl {

using Kind = Type::Kind;

/// Declares a struct. Methods are declared last, since they may use the struct's type and all its members.
void Translator::declare_struct(const Decl& decl) {
  if (!decl.is_defined) return;
  const uint32_t id = id_of(decl);
  const Instantiation* instantiation = decl.template_parameters ? scope_->instantiation : nullptr;
  Scope& scope = new_scope();
  Symbol* symbol = decl.name ? &add(decl, Symbol::Kind::Type) : nullptr;
  if (symbol) symbol->members = &scope;
  if (symbol && instantiation) symbol->templates = {const_cast<Template*>(instantiation->origin)};
  within(scope, [&] {
    std::vector<Member> members;
    for (const ast::TypeName* base : decl.bases) inherit(*base, members);
    for (const Decl* member : decl.members) {
      if (member->kind == Decl::Kind::Function) continue;
      if (member->kind == Decl::Kind::Namespace || member->kind == Decl::Kind::ConstantBuffer)
        throw Fault(member->name.span, "'{}' cannot be declared inside a struct", member->name.text);
      if (member->kind != Decl::Kind::Variable || member->type->has(ast::kStatic)) {
        declare(*member);
        continue;
      }
      if (member->type->has(ast::kPrecise)) survey_.entities[id].is_precise = true;
      declare_field(*member, members);
    }
    if (survey_.entities[id].is_precise) survey_.always_reached.push_back(id);
    const std::string_view name = instantiation ? instantiation->name
                                  : decl.name   ? decl.name.text
                                                : "Unnamed";
    const Type* type = defined_types_[id] =
        types_.structure(name, std::move(members), &scope, decl.name.span, id);
    if (symbol) symbol->declared.type = type;
    for (const Decl* member : decl.members) {
      if (member->kind != Decl::Kind::Function) continue;
      const Type* owner = member->type->has(ast::kStatic) ? nullptr : type;
      try {
        member->template_parameters ? declare_template(*member, owner)
                                    : declare_function(*member, owner, decl.end);
      } catch (const Fault& fault) {
        if (!fault.is_unsupported) throw;
        refuse(*member, std::make_shared<Fault>(fault));
      }
    }
  });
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
  scope_->imports.push_back(base->scope);
  base_types_[base->scope] = base;
}

/// Neighbouring bit-fields of one size share an integer for as long as they fit, from its lowest bit up.
void Translator::declare_field(const Decl& decl, std::vector<Member>& members) {
  if (decl.value) throw Fault(decl.value->span, "a member cannot have an initialiser");
  Member member = member_of(decl, type_of(decl));
  Symbol& symbol = add(decl, Symbol::Kind::Field);
  symbol.owner = scope_;
  symbol.position = members.size();
  // The parser cannot tell a width that is a name from a semantic.
  const Symbol* named = member.semantic && is_integer(member.type->base) ? find(member.semantic) : nullptr;
  const Expr by_name{.span = member.semantic.span, .name = member.semantic};
  const Expr* width =
      named && named->value.is_constant() && named->is_const ? &by_name : decl.annotations->width;
  if (!width) return members.push_back(member);

  const Scalar base = member.type->base;
  if (!member.type->is(Kind::Scalar) || is_float(base))
    throw Fault(decl.type->span, "a bit-field is an integer, not '{}'", to_string(member.type));
  const Type* unit = types_.numeric(base == Scalar::Bool ? Scalar::U32 : unsigned_of(base));
  BitField field{decl.name.text, member.type, 0,
                 whole_number(*width, "the width of a bit-field", 1, bits_in(unit->base))};
  const BitField* last =
      members.empty() || members.back().fields.empty() ? nullptr : &members.back().fields.back();
  if (last && members.back().type == unit && last->shift + last->width + field.width <= bits_in(unit->base)) {
    field.shift = last->shift + last->width;
    members.back().name = module_.keep(fmt::format("{}_{}", members.back().name, field.name));
  } else {
    members.push_back({.name = field.name, .span = member.span, .type = unit});
  }
  symbol.position = members.size() - 1;
  symbol.field = members.back().fields.size();
  members.back().fields.push_back(field);
}

Operand Translator::as_base(Operand object, const Scope& base) {
  while (object.type->scope != &base) {
    const std::vector<Member>& members = object.type->members;
    if (members.empty() || !members[0].is_base || !members[0].type->scope->reaches(base))
      return {emit_.at(object.span).zero(base_types_.at(&base))};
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
