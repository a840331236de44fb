#include <numeric>

#include "passes/passes.h"
#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The size in bytes of `copies` values of a type in the planar (structure-of-arrays) layout. Every plane is
/// word-aligned.
uint64_t planar_size(const Type* type, uint64_t copies) {
  if (type->is(Type::Kind::Array)) return planar_size(type->element, copies * type->count);
  if (type->is(Type::Kind::Vector) || type->is(Type::Kind::Matrix))
    return type->count * planar_size(type->element, copies);
  if (!type->is(Type::Kind::Struct)) return (type->size * copies + 3) / 4 * 4;
  uint64_t size = 0;
  for (const Member& member : type->members) size += planar_size(member.type, copies);
  return size;
}

/// A pointer's address, as a symbolic sum that has not been emitted yet.
struct Address {
  struct Term {
    Value* index;
    uint64_t weight;
  };

  Variable* variable = nullptr;
  const Type* type = nullptr;
  Value* in_bounds = nullptr;
  bool is_planar = false;
  std::vector<Term> bytes{};
  uint64_t offset = 0;
  // In the planar layout, array indices select among the `copies` scalars of a plane. They are kept in
  // elements, since the scalar's size is known only at the end of the access chain.
  std::vector<Term> elements{};
  uint64_t copies = 1;
};

class MemoryLowering {
 public:
  MemoryLowering(Module& module, Layout layout) : module_(module), layout_(layout) {}

  void run() {
    for (Variable* variable : module_.variables) addresses_[variable->pointer] = root(variable);
    const uint32_t before = module_.inst_count();
    rebuild_all(module_, module_.entry().body, [&](Inst& inst, Builder& builder) {
      values_.apply(inst.operands);
      visit(inst, builder);
      // About half of the new instructions will disappear when composites are scalarised.
      check_size(module_, (module_.inst_count() - before) / 2);
    });
  }

 private:
  Address root(Variable* variable) {
    Address address{
        .variable = variable, .type = variable->type, .in_bounds = module_.constant(Scalar::Bool, 1)};
    address.is_planar = layout_ == Layout::Planar &&
                        (variable->space == Space::Function || variable->space == Space::Workgroup);
    if (address.is_planar)
      variable->type = module_.types.array(scalar_type(Scalar::U32), planar_size(variable->type, 1) / 4);
    return address;
  }

  void visit(Inst& inst, Builder& builder) {
    if (inst.op == Op::Declare) return declare(*inst.result(), builder);
    if (inst.operands.empty() || !inst.operands[0]->type->is(Type::Kind::Pointer)) return keep(inst, builder);

    const Address address = addresses_[inst.operands[0]];
    switch (inst.op) {
      case Op::Access:
        addresses_[inst.result()] = part(address, inst.operands[1], builder);
        if (inst.is_in_bounds) addresses_[inst.result()].in_bounds = address.in_bounds;
        return;
      case Op::ArrayLength: return values_.set(inst.result(), length(address, builder));
      case Op::NoteTexel: return;
      case Op::StartOf:
        inst.operands.clear();
        inst.place = {address.variable, static_cast<uint32_t>(address.type->stride), 0};
        return keep(inst, builder);
      case Op::Store: return store(address, inst.operands[1], builder);
      case Op::Load: {
        Value* value = load(address, builder);
        value->name = inst.result()->name;
        return values_.set(inst.result(), value);
      }
      default: {
        Inst* atomic = append_access(inst.op, address, builder);
        atomic->place.displacement -= bytes_before_pointer(inst);
        atomic->operands.insert(atomic->operands.end(), inst.operands.begin() + 1, inst.operands.end());
        for (const Value* result : inst.results)
          values_.set(result, module_.add_result(atomic, result->type));
      }
    }
  }

  void declare(const Value& pointer, Builder& builder) {
    Variable* variable = module_.add_variable({.name = pointer.name,
                                               .space = Space::Function,
                                               .type = pointer.type->element,
                                               .span = builder.origin.span});
    addresses_[&pointer] = root(variable);
    builder.append(Op::Clear)->place.variable = variable;
  }

  Value* length(const Address& array, Builder& builder) const {
    if (!array.type->is_runtime_array()) return builder.u32(array.type->count);
    Value* count = builder.emit(Op::ArrayLength, scalar_type(Scalar::U32), {});
    count->def->place = {array.variable, static_cast<uint32_t>(array.type->stride),
                         static_cast<int64_t>(array.offset)};
    return count;
  }

  Address part(const Address& whole, Value* index, Builder& builder) const {
    const Type* type = whole.type;
    if (type->is(Type::Kind::Struct)) return member(whole, index->bits());

    Address address = whole;
    address.type = type->element;
    index = index->is_constant() ? builder.u32(index->bits()) : builder.convert(index, Scalar::U32);
    if (!index->is_constant() || index->bits() >= std::max(type->count, 1U)) {
      Value* fits = builder.binary(Op::Lt, index, length(whole, builder));
      address.in_bounds =
          whole.in_bounds->is_constant() ? fits : builder.binary(Op::And, whole.in_bounds, fits);
    }
    if (whole.is_planar && type->is(Type::Kind::Array)) {
      for (Address::Term& term : address.elements) term.weight *= type->count;
      address.elements.push_back({index, 1});
      address.copies *= type->count;
    } else {
      address.bytes.push_back(
          {index, whole.is_planar ? planar_size(type->element, whole.copies) : type->stride});
    }
    return address;
  }

  static Address member(const Address& whole, uint32_t index) {
    Address address = whole;
    address.type = whole.type->part(index);
    if (!whole.is_planar) address.offset += whole.type->offset_of(index);
    for (uint32_t i = 0; whole.is_planar && i < index; ++i)
      address.offset += planar_size(whole.type->part(i), whole.copies);
    return address;
  }

  /// Appends a memory instruction with the address's place, index and bounds check.
  static Inst* append_access(Op op, const Address& address, Builder& builder) {
    std::vector<Address::Term> terms = address.bytes;
    for (const Address::Term term : address.elements)
      terms.push_back({term.index, term.weight * address.type->size});

    // Each term is below 2^32 if the access is in bounds. If it is not, the offset only has to avoid
    // overflow.
    uint64_t offset = address.offset;
    std::erase_if(terms, [&](Address::Term term) {
      if (term.index->is_constant()) offset += std::min(term.index->bits() * term.weight, uint64_t{1} << 32);
      return term.index->is_constant();
    });
    uint64_t scale = address.is_planar ? address.type->size : 0;
    for (const Address::Term term : terms) scale = std::gcd(scale, term.weight);

    Value* index = builder.u32(0);
    for (const Address::Term term : terms) {
      Value* scaled = term.weight == scale
                          ? term.index
                          : builder.binary(Op::Mul, term.index, builder.u32(term.weight / scale));
      index = index->is_constant() ? scaled : builder.binary(Op::Add, index, scaled);
    }
    Inst* access = builder.append(op, {index, address.in_bounds});
    access->place = {address.variable, static_cast<uint32_t>(scale), static_cast<int64_t>(offset)};
    return access;
  }

  static bool is_one_access(const Address& address) {
    return address.type->is_scalar() || (address.type->is(Type::Kind::Vector) && !address.is_planar);
  }

  Value* load(const Address& address, Builder& builder) const {
    const Type* type = address.type;
    Values parts;
    if (is_one_access(address)) {
      Inst* read = append_access(Op::Read, address, builder);
      for (uint32_t i = 0; i < type->scalars; ++i) {
        parts.push_back(
            builder.convert(module_.add_result(read, scalar_type(in_memory(type->scalar))), type->scalar));
      }
    } else {
      for (uint32_t i = 0; i < type->count; ++i)
        parts.push_back(load(part(address, builder.u32(i), builder), builder));
    }
    return type->is_scalar() ? parts[0] : builder.construct(type, std::move(parts));
  }

  void store(const Address& address, Value* value, Builder& builder) const {
    const Type* type = address.type;
    Values parts;
    for (uint32_t i = 0; i < type->count; ++i) parts.push_back(builder.extract(value, builder.u32(i)));
    if (!is_one_access(address)) {
      for (uint32_t i = 0; i < type->count; ++i)
        store(part(address, builder.u32(i), builder), parts[i], builder);
      return;
    }
    if (type->is_scalar()) parts = {value};
    for (Value*& scalar : parts) scalar = builder.convert(scalar, in_memory(type->scalar));
    Inst* write = append_access(Op::Write, address, builder);
    write->operands.insert(write->operands.end(), parts.begin(), parts.end());
  }

  Module& module_;
  Layout layout_;
  Substitution values_;
  SideTable<Value, Address> addresses_;
};

}  // namespace

void lower_memory(Module& module, Layout layout) { MemoryLowering(module, layout).run(); }

}  // namespace lanework::passes
