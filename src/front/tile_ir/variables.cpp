// The variables for an entry's parameters, and for the globals and allocations that it uses.
#include "base/limits.h"
#include "front/tile_ir/translator.h"
#include "ir/check_limits.h"

namespace lanework::tile_ir {
namespace {

constexpr uint32_t kGroupOfGlobals = 1;

}  // namespace

/// Where a pointer is cast to smaller elements, its variable is an array of those.
const ir::Type* Translator::element_for(ValueId base) const {
  require(kind_in(base) == Type::kPointer && type_of(base).shape.empty(), "expected one pointer");
  return ir::scalar_type(units_in_element(base) == 1 ? *stored_as(type_of(base))
                                                     : integer_of(8 * points_to_.unit_of(base), false));
}

/// How many elements of its variable a pointer's own element takes.
uint32_t Translator::units_in_element(ValueId pointer) const {
  const Type* element = &type_of(pointer);
  while (element->inner) element = element->inner;
  const Scalar scalar = scalar_of(*element);
  return (scalar == Scalar::Bool ? 1 : size_of(scalar)) / points_to_.unit_of(pointer);
}

void Translator::declare_variables() {
  builder_.origin.span = entry_.span;
  for (const ValueId parameter : entry_.body.parameters) declare_parameter(parameter);
  walk(entry_.body, [&](const Operation& operation) {
    builder_.origin.span = operation.span;
    if (operation.opcode == Opcode::Alloca) declare_allocation(operation);
    if (operation.opcode == Opcode::GetGlobal &&
        globals_.try_emplace(operation.bytes, operation.results[0]).second)
      declare_global(operation);
  });
}

void Translator::declare_parameter(ValueId id) {
  const bool is_pointer = kind_in(id) == Type::kPointer;
  require(type_of(id).shape.empty(), "parameter {} is no scalar", id);
  const Scalar scalar = scalar_of(*type_of(id).inner);
  // A uniform i1 takes a word, as any bool that a caller gives does.
  const ir::Type* type = is_pointer ? module_.types.array(element_for(id), 0)
                                    : ir::scalar_type(scalar == Scalar::Bool ? Scalar::U32 : scalar);
  const ir::Variable* buffer = variables_[id] =
      module_.add_variable({.name = module_.keep(fmt::format("arg{}", id)),
                            .space = is_pointer ? ir::Space::Storage : ir::Space::Uniform,
                            .type = type,
                            .writable = is_pointer && points_to_.is_written(id),
                            .span = entry_.span,
                            .binding = id});
  define(id, is_pointer ? start_of(id) : builder_.convert(builder_.load(buffer->pointer), scalar));
}

void Translator::declare_global(const Operation& operation) {
  const ValueId id = operation.results[0];
  const auto global = std::ranges::find(bytecode_.globals, operation.bytes, &Global::name);
  require(global != bytecode_.globals.end(), "there is no global '{}'", operation.bytes);
  const ir::Type* element = element_for(id);
  require(global->type->kind == Type::kTile && global->type->inner == type_of(id).inner->inner,
          "the pointer does not match the global");
  const ir::Type* declared = tile_of(scalar_of(*global->type->inner), global->type->shape);
  const std::vector<ir::Constant> given = elements_of(global->bytes, global->type->inner->kind, declared);

  const uint32_t parts = units_in_element(id);
  const ir::Type* type = module_.types.array(element, declared->scalars * parts);
  const bool is_zero = std::ranges::all_of(given, &ir::Constant::is_zero);
  std::vector<ir::Constant> elements;
  if (!is_zero) ir::check_value_size(type->count, operation.span);
  for (uint32_t i = 0; !is_zero && i < type->count; ++i) {
    const Bits whole = given[i / parts % given.size()].bits();
    elements.emplace_back(element->scalar,
                          whole >> i % parts * bits_in(element->scalar) & all_ones(element->scalar));
  }
  variables_[id] = module_.add_variable(
      {.name = module_.keep(std::string(global->name)),
       .space = ir::Space::Storage,
       .type = type,
       .writable = points_to_.is_written(id),
       .span = operation.span,
       .initializer = is_zero ? ir::Constant::zero(type) : ir::Constant(type, std::move(elements)),
       .group = kGroupOfGlobals,
       .binding = static_cast<uint32_t>(global - bytecode_.globals.begin())});
}

void Translator::declare_allocation(const Operation& operation) {
  const ValueId id = operation.results[0];
  const ir::Type* element = element_for(id);
  require(operation.numbers[0] <= limits::kWorkgroupBytes, "an allocation passes the limit of {} KiB",
          limits::kWorkgroupBytes >> 10);
  const auto count =
      static_cast<uint32_t>(std::max<uint64_t>(operation.numbers[0], 1) * units_in_element(id));
  variables_[id] = module_.add_variable({.name = "alloca",
                                         .space = ir::Space::Workgroup,
                                         .type = module_.types.array(element, count),
                                         .span = operation.span});
}

}  // namespace lanework::tile_ir
