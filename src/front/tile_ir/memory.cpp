// Pointers, views, accesses and assumptions.
#include <cmath>
#include <limits>
#include <numeric>

#include "front/tile/views.h"
#include "front/tile_ir/translator.h"

namespace lanework::tile_ir {
namespace {

using ir::Op;
using ir::Value;

/// A pointer that may be into any of several buffers says which in the bits of its offset from here up.
constexpr uint32_t kTagShift = 48;

double padding_of(const Type& view) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kValues{0.0, -0.0, std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity};
  return kValues[static_cast<size_t>(view.padding)];
}

ir::Ordering ordering_of(MemoryOrder order) {
  return static_cast<ir::Ordering>(order <= MemoryOrder::Relaxed ? 0 : (static_cast<int>(order) - 1) & 3);
}

}  // namespace

bool Translator::translate_memory(const Operation& operation) {
  const auto operand = [&](size_t i) { return operation.operands[i][0]; };
  const auto pointers = [&] {
    require(kind_in(operand(0)) == Type::kPointer, "expected pointers");
    return term(value(operand(0)));
  };
  switch (operation.opcode) {
    case Opcode::Offset: {
      const Term start = pointers();
      define(operation.results[0], (start + in_units(integer(operand(1)), operand(0))).value());
      break;
    }
    case Opcode::PtrToPtr: define(operation.results[0], pointers().value()); break;
    case Opcode::PtrToInt:
      define(operation.results[0], address_of(operand(0), pointers().value()).value());
      break;
    case Opcode::MakeTensorView: make_tensor(operation); break;
    case Opcode::MakePartitionView:
    case Opcode::MakeGatherScatterView:
    case Opcode::MakeStridedView: {
      const Type& view = type_of(operation.results[0]);
      require(view.is_tiled_view() && view.shape.size() == tensor_of(operand(0)).extents.size(),
              "the view does not match its tensor");
      tensors_[operation.results[0]] = tensor_of(operand(0));
      break;
    }
    case Opcode::GetTensorShape:
    case Opcode::GetIndexSpaceShape: shape_of_view(operation); break;
    case Opcode::LoadView:
    case Opcode::StoreView:
    case Opcode::AtomicRedView: access_view(operation); break;
    case Opcode::LoadPtr:
    case Opcode::StorePtr:
    case Opcode::AtomicCas:
    case Opcode::AtomicRmw: access_pointers(operation); break;
    case Opcode::Assume: assume(operation); break;
    default: return false;
  }
  return true;
}

// Pointers.

Value* Translator::start_of(ValueId base) {
  const std::vector<ValueId>& candidates = points_to_.bases_of(base);
  return constant(Scalar::I64, (std::ranges::find(candidates, base) - candidates.begin()) << kTagShift)
      .value();
}

/// Turns a count of a pointer's elements into an offset.
Term Translator::in_units(Term count, ValueId pointer) const {
  const uint32_t units = units_in_element(pointer);
  return units == 1 ? count.to(Scalar::I64) : count.to(Scalar::I64) * units;
}

/// Visits each buffer that a pointer may be into, with the offsets in that buffer. `is_chosen` says which of
/// the pointers are into it, or is null if all are.
void Translator::for_each_buffer(ValueId pointer, Value* offsets,
                                 const std::function<void(ir::Variable&, Term, Value*)>& visit) {
  const std::vector<ValueId>& candidates = points_to_.bases_of(pointer);
  require(!candidates.empty(), "this pointer derives from no parameter");
  if (candidates.size() == 1) return visit(*variables_.at(candidates[0]), term(offsets), nullptr);
  // An offset may be negative on its way, so the tag is rounded to nearest.
  const Term tags = (term(offsets) + constant(Scalar::I64, Integer{1} << (kTagShift - 1))) >> kTagShift;
  const Term within = term(offsets) - (tags << kTagShift);
  for (size_t i = 0; i < candidates.size(); ++i)
    visit(*variables_.at(candidates[i]), within, (tags == static_cast<double>(i)).value());
}

Term Translator::address_of(ValueId pointer, Value* offsets) {
  Term addresses = term(offsets);
  for_each_buffer(pointer, offsets, [&](ir::Variable& buffer, Term within, Value* is_chosen) {
    const Term start = term(builder_.emit(Op::Address, ir::scalar_type(Scalar::I64), {buffer.pointer}));
    const Term own = start + within * static_cast<double>(buffer.type->stride);
    addresses = is_chosen ? choose(term(is_chosen), own, addresses) : own;
  });
  return addresses;
}

// Views.

const Translator::Tensor& Translator::tensor_of(ValueId view) const {
  const auto found = tensors_.find(view);
  require(found != tensors_.end(), "expected a view");
  return found->second;
}

void Translator::make_tensor(const Operation& operation) {
  const ValueId base = operation.operands[0][0];
  require(operation.results.size() == 1 && type_of(operation.results[0]).kind == Type::kTensorView &&
              kind_in(base) == Type::kPointer && type_of(base).shape.empty(),
          "a tensor view is made of one pointer");
  const auto complete = [&](const std::vector<int64_t>& known, const std::vector<ValueId>& given,
                            bool is_extent) {
    require(std::cmp_equal(std::ranges::count(known, Type::kDynamic), given.size()),
            "the operands do not match the tensor view's type");
    ir::Values all;
    for (auto next = given.begin(); const int64_t number : known) {
      const Term one = number == Type::kDynamic
                           ? integer(*next++)
                           : constant(holds(Scalar::I32, number) ? Scalar::I32 : Scalar::I64, number);
      require(one.value()->type->is_scalar(), "an extent or a stride is no scalar");
      all.push_back((is_extent ? one.bits().to(widened(unsigned_of(one.scalar())))
                               : in_units(one, operation.results[0]))
                        .value());
    }
    return all;
  };
  const Type& type = type_of(operation.results[0]);
  tensors_[operation.results[0]] = {value(base), complete(type.shape, operation.operands[1], true),
                                    complete(type.strides, operation.operands[2], false)};
}

void Translator::shape_of_view(const Operation& operation) {
  const Type& view = type_of(operation.operands[0][0]);
  const Tensor& tensor = tensor_of(operation.operands[0][0]);
  require(operation.results.size() == tensor.extents.size() &&
              view.is_tiled_view() == (operation.opcode == Opcode::GetIndexSpaceShape),
          "the results do not match the view");
  for (size_t axis = 0; axis < tensor.extents.size(); ++axis) {
    Term size = term(tensor.extents[view.is_tiled_view() ? view.axes[axis] : axis]);
    if (view.kind == Type::kPartitionView || view.kind == Type::kStridedView) {
      const auto step = static_cast<double>(view.strides[axis]);
      const Term whole_tiles = size / step;
      size = whole_tiles + (size % step != 0).to(size.scalar());
    }
    define(operation.results[axis], size.to(ir_type_of(operation.results[axis])->scalar).value());
  }
}

/// Finds the elements of the view's tile at `index`, which is unsigned.
void Translator::locate_tile(Access& access, ValueId id, const std::vector<ValueId>& index) {
  const Type& view = type_of(id);
  const Tensor& tensor = tensor_of(id);
  require(view.is_tiled_view() && index.size() == view.shape.size(), "the index does not match the view");
  access.pointer = id;
  access.type = tile_of(scalar_of(*view.inner->inner), view.shape);
  const bool is_sparse = view.kind == Type::kGatherScatterView;
  Term offsets = term(tensor.offset);
  Term mask = constant(Scalar::Bool, 1);
  for (size_t axis = 0; axis < index.size(); ++axis) {
    Term position = integer(index[axis]).bits();
    Term extent = term(tensor.extents[view.axes[axis]]);
    const Scalar common = size_of(position.scalar()) == 8 ? Scalar::U64 : extent.scalar();
    position = position.to(common);
    extent = extent.to(common);
    const Term stride = term(tensor.strides[view.axes[axis]]);
    if (is_sparse) {  // Its indices count elements, and along the sparse axis there is one for each row.
      position = axis == view.sparse_axis
                     ? tile::along(position, axis, access.type->shape)
                     : position + tile::coordinates(builder_, axis, access.type->shape).to(common);
      mask = mask & (position < extent);
      offsets = offsets + position.to(Scalar::I64) * stride;
      continue;
    }
    const Term start = position * static_cast<double>(view.strides[axis]);
    const Term count = count_inside(position, view.strides[axis], access.type->shape[axis], extent);
    access.view.insert(access.view.end(), {count.value(), stride.value()});
    offsets = offsets + start.to(Scalar::I64) * stride;
  }
  access.offsets = offsets.value();
  if (is_sparse) access.mask = mask.value();
}

/// Gives each element of a view its own offset and mask.
void Translator::spell_out_view(Access& access) {
  Term offsets = term(access.offsets);
  for (size_t axis = 0; axis < access.type->shape.size(); ++axis) {
    const Term position = tile::coordinates(builder_, axis, access.type->shape);
    offsets = offsets + position.to(Scalar::I64) * term(access.view[2 * axis + 1]);
  }
  access.offsets = offsets.value();
  access.mask = tile::mask_of_view(builder_, access.view, access.type->shape).value();
}

/// Accesses each element as several of its variable's smaller ones.
void Translator::split_elements(Access& access, uint32_t parts) {
  const uint32_t count = access.type->scalars;
  const Scalar part = integer_of(8 * points_to_.unit_of(access.pointer), false);
  const ir::Type* split = tile_of(part, {count, parts});
  const auto whole = [&](Value* x) { return term(x).broadcast(access.type->shape); };
  const auto for_each_part = [&](Value* x) { return whole(x).reshaped({count, 1}).broadcast(split->shape); };
  const Term firsts = for_each_part(access.offsets);
  access.offsets = (firsts + tile::coordinates(builder_, 1, split->shape).to(Scalar::I64)).value();
  access.mask = for_each_part(access.mask).value();
  access.data = builder_.emit(Op::Bitcast, split, {whole(access.data).value()});
  access.type = split;
}

// Accesses.

void Translator::access_view(const Operation& operation) {
  const std::vector<std::vector<ValueId>>& groups = operation.operands;
  const bool is_store = operation.opcode == Opcode::StoreView;
  const ValueId view = groups[is_store ? 1 : 0][0];
  Access access{.writes = operation.opcode != Opcode::LoadView};
  locate_tile(access, view, groups[is_store ? 2 : 1]);
  const Scalar scalar = access.type->scalar;
  access.data =
      access.writes
          ? value(groups[is_store ? 0 : 2][0])
          : module_.constant(scalar, is_float(scalar) ? bits_of(scalar, padding_of(type_of(view))) : 0);
  require(!access.writes || access.data->type == access.type, "the tile does not match the view");
  if (operation.opcode == Opcode::AtomicRedView) set_atomic(access, operation.numbers[2]);
  emit(operation, std::move(access));
}

void Translator::access_pointers(const Operation& operation) {
  const std::vector<std::vector<ValueId>>& groups = operation.operands;
  const bool is_load = operation.opcode == Opcode::LoadPtr;
  Access access{.pointer = groups[0][0], .offsets = value(groups[0][0]), .writes = !is_load};
  require(kind_in(access.pointer) == Type::kPointer, "expected pointers");
  access.type = with_scalar(access.offsets->type, scalar_of(*type_of(access.pointer).inner->inner));
  const std::vector<ValueId>& data = groups[is_load ? 2 : 1];
  const std::vector<ValueId>& mask = groups[is_load ? 1 : groups.size() - 2];
  access.data = data.empty() ? module_.constant(access.type->scalar, 0) : value(data[0]);
  access.mask = mask.empty() ? builder_.boolean(true) : value(mask[0]);
  require(data.empty() || access.data->type == access.type, "the tile does not match the pointers");
  if (operation.opcode == Opcode::AtomicRmw) set_atomic(access, operation.numbers[2]);
  if (operation.opcode == Opcode::AtomicCas) {
    access.atomic = Op::AtomicCompareExchange;
    access.replacement = value(groups[2][0]);
  }
  emit(operation, std::move(access));
}

void Translator::set_atomic(Access& access, uint64_t mode) {
  constexpr std::array kOps{Op::AtomicAnd, Op::AtomicOr,  Op::AtomicXor, Op::AtomicAdd, Op::AtomicAdd,
                            Op::AtomicMax, Op::AtomicMin, Op::AtomicMax, Op::AtomicMin, Op::AtomicExchange};
  require(mode < kOps.size(), "no such atomic operation");
  access.atomic = kOps[mode];
  if (const auto named = static_cast<AtomicMode>(mode);
      named == AtomicMode::UnsignedMax || named == AtomicMode::UnsignedMin)
    access.data = term(access.data).bits().value();
}

void Translator::emit(const Operation& operation, Access access) {
  const bool gives_values = operation.results.size() == 2;
  require(gives_values || (access.writes && operation.results.size() == 1), "the wrong number of results");
  const std::vector<ValueId>& given_token = operation.operands.back();
  Value* token = given_token.empty() ? builder_.emit(Op::Join, ir::token_type(), {}) : value(given_token[0]);
  const Scalar scalar = access.type->scalar;
  if (scalar == Scalar::Bool) access.data = builder_.convert(access.data, Scalar::U8);
  const ir::Type* moved = with_scalar(access.type, access.data->scalar());

  const auto order = static_cast<MemoryOrder>(operation.numbers[0]);
  if (!access.atomic && order != MemoryOrder::Weak)
    access.atomic = access.writes ? Op::AtomicStore : Op::AtomicLoad;
  const bool may_choose = points_to_.bases_of(access.pointer).size() > 1;
  const uint32_t parts = units_in_element(access.pointer);
  require(parts == 1 || !access.atomic,
          "an atomic or ordered access is not supported on memory that is also used with smaller elements");
  if (!access.mask && (access.atomic || may_choose || parts > 1)) spell_out_view(access);
  if (parts > 1) split_elements(access, parts);
  const Op op = access.atomic   ? Op::Update
                : access.writes ? (access.mask ? Op::Scatter : Op::StoreTile)
                                : (access.mask ? Op::Gather : Op::LoadTile);
  require(!gives_values || access.atomic || !access.writes, "the wrong number of results");

  Value* result = nullptr;
  for_each_buffer(access.pointer, access.offsets, [&](ir::Variable& buffer, Term offsets, Value* is_chosen) {
    ir::Values operands{buffer.pointer, token, access.data, offsets.value()};
    if (access.mask)
      operands.push_back(is_chosen ? (term(access.mask) & term(is_chosen)).value() : access.mask);
    if (!access.mask) operands.insert(operands.end(), access.view.begin(), access.view.end());
    if (access.replacement) operands.push_back(access.replacement);
    ir::Inst* made = builder_.append(op, std::move(operands));
    made->atomic = access.atomic.value_or(Op::AtomicLoad);
    made->ordering = ordering_of(order);
    Value* own =
        access.atomic || !access.writes ? module_.add_result(made, parts > 1 ? access.type : moved) : nullptr;
    token = module_.add_result(made, ir::token_type());
    result = result && own ? choose(term(is_chosen), term(own), term(result)).value() : own;
  });
  if (gives_values && parts > 1) result = builder_.emit(Op::Bitcast, moved, {result});
  if (gives_values)
    define(operation.results[0],
           (scalar == Scalar::Bool ? term(result) != 0 : term(result).as(scalar)).value());
  define(operation.results.back(), token);
}

// Assumptions. Only the checker evaluates them.

/// Replaces each element by the first of its group, where groups of `size` lie along an axis.
Term Translator::first_of_each_group(Term x, size_t axis, int64_t size) {
  const ir::Type* type = x.value()->type;
  require(axis < type->shape.size() && size > 0, "the predicate does not match the tile");
  // Groups of a size that does not divide the extent are checked in their largest parts that do.
  const auto group = static_cast<uint32_t>(std::min<int64_t>(size & -size, type->shape[axis]));
  const uint32_t inner = std::reduce(type->shape.begin() + static_cast<ptrdiff_t>(axis) + 1,
                                     type->shape.end(), 1U, std::multiplies());
  const uint32_t outer = type->count / (group * inner);
  Value* zero = builder_.u32(0);
  Value* firsts = builder_.emit(Op::Slice, ir::tile_type(type->scalar, {outer, 1, inner}),
                                {x.reshaped({outer, group, inner}).value(), zero, zero, zero});
  return term(firsts).broadcast({outer, group, inner}).reshaped(type->shape);
}

void Translator::assume(const Operation& operation) {
  const ValueId id = operation.operands[0][0];
  const Attribute& predicate = operation.attributes[0];
  const bool is_view = tensors_.contains(id);
  if (is_view) {
    require(&type_of(operation.results[0]) == &type_of(id), "the result does not match the view");
    tensors_[operation.results[0]] = tensor_of(id);
  } else {
    define(operation.results[0], value(id));
  }
  if (!is_view && kind_in(id) == Type::kI1) return;
  const bool points = type_of(id).points();
  const Term x = points ? address_of(id, is_view ? tensor_of(id).offset : value(id)) : integer(id);
  const auto check = [&](Term holds) { builder_.append(Op::Assume, {holds.value()}); };
  if (predicate.kind == Attribute::kBounded) {
    if (predicate.first) check(x.to(Scalar::I64) >= constant(Scalar::I64, *predicate.first));
    if (predicate.second) check(x.to(Scalar::I64) <= constant(Scalar::I64, *predicate.second));
  } else if (predicate.kind == Attribute::kSameElements) {
    for (size_t axis = 0; axis < predicate.groups.size(); ++axis)
      check(x == first_of_each_group(x, axis, predicate.groups[axis]));
  } else if (predicate.kind == Attribute::kDivisibleBy) {
    Term firsts = x;
    if (const int64_t every = predicate.first.value_or(1); every != 1) {
      const size_t axis = predicate.second.value_or(0);
      require(axis < x.value()->type->shape.size() && holds(Scalar::I32, every) && every > 0,
              "the predicate does not match the tile");
      const Term steps =
          (tile::coordinates(builder_, axis, x.value()->type->shape) % static_cast<double>(every))
              .to(x.scalar());
      const uint64_t unit = points ? points_to_.unit_of(id) * units_in_element(id) : 1;
      firsts = x - steps * static_cast<double>(unit);
      check(firsts == first_of_each_group(firsts, axis, every));
    }
    check((firsts & constant(x.scalar(), Integer{predicate.bits} - 1)) == 0);
  }
}

}  // namespace lanework::tile_ir
