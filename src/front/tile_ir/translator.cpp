#include "front/tile_ir/translator.h"

#include <cstring>
#include <set>

#include "base/limits.h"
#include "ir/verifier.h"

namespace lanework::tile_ir {
namespace {

using ir::Op;
using ir::Value;

bool is_terminator(Opcode opcode) {
  return opcode == Opcode::Yield || opcode == Opcode::Continue || opcode == Opcode::Break ||
         opcode == Opcode::Return;
}

/// Whether a `continue` of the loop with this body stands inside a branch.
bool continues_early(const Block& block, bool is_nested = false) {
  return std::ranges::any_of(block.operations, [&](const Operation& operation) {
    if (operation.opcode != Opcode::If) return is_nested && operation.opcode == Opcode::Continue;
    return std::ranges::any_of(operation.regions,
                               [](const Block& region) { return continues_early(region, true); });
  });
}

/// The tokens of the loads before a loop that a token inside it joins. Values with ids from `first_inside`
/// are inside.
ir::Values loads_joined_by(Value* token, uint32_t first_inside) {
  ir::Values loads;
  std::set<const Value*> seen;
  for (ir::Values pending{token}; !pending.empty();) {
    Value* next = pending.back();
    pending.pop_back();
    if (next->type != ir::token_type() || next->kind != Value::Kind::Result || !seen.insert(next).second)
      continue;
    const ir::Inst& inst = *next->def;
    if (next->id >= first_inside || inst.op == Op::Join) {
      pending.insert(pending.end(), inst.operands.begin(), inst.operands.end());
    } else if (inst.op == Op::LoadTile || inst.op == Op::Gather) {
      loads.push_back(next);
    }
  }
  return loads;
}

/// Whether a trace shows the operation's result.
bool is_shown(Opcode opcode) {
  return opcode != Opcode::Constant && opcode != Opcode::Assume && opcode != Opcode::Broadcast &&
         opcode != Opcode::Reshape;
}

/// A constant's bits as the IR holds them. The bytecode gives a tf32 its own 19.
Bits held_bits(Type::Kind kind, Scalar scalar, Bits bits) {
  return scalar == Scalar::Bool ? bits != 0 : (kind == Type::kTF32 ? bits << 13 : bits) & all_ones(scalar);
}

}  // namespace

ir::Module translate(const Bytecode& bytecode, const Function& entry, std::shared_ptr<const Source> source,
                     ir::Purpose purpose) {
  ir::Module module(std::move(source));
  module.form = ir::form::kTiles | ir::form::kUnalignedBuffers;
  module.barriers = ir::Barriers::Uniform;
  Translator(bytecode, entry, module, purpose).run();
  if (const std::optional<ir::Flaw> flaw = find_flaw(module))
    throw Fault(flaw->inst ? flaw->inst->origin.span : entry.span, "this is not valid Tile IR: {}",
                flaw->what);
  return module;
}

Translator::Translator(const Bytecode& bytecode, const Function& entry, ir::Module& module,
                       ir::Purpose purpose)
    : bytecode_(bytecode),
      entry_(entry),
      module_(module),
      builder_(module, module.add_function(module.keep(std::string(entry.name)), nullptr, entry.span)->body),
      is_traced_(purpose == ir::Purpose::Tracing),
      points_to_(entry),
      values_(entry.types.size()) {}

void Translator::run() {
  declare_variables();
  declare_log();
  body(entry_.body, module_.entry().body, {});
}

// Values.

Type::Kind Translator::kind_in(ValueId tile) const {
  require(type_of(tile).kind == Type::kTile, "expected a tile");
  return type_of(tile).inner->kind;
}

Scalar Translator::scalar_of(const Type& element) const {
  if (element.kind == Type::kPointer) return Scalar::I64;
  if (const std::optional<Scalar> scalar = scalar_for(element.kind)) return *scalar;
  throw Fault(builder_.origin.span, "the 4-bit type '{}' is not supported",
              element.kind == Type::kI4 ? "i4" : "f4E2M1FN");
}

const ir::Type* Translator::tile_of(Scalar scalar, const std::vector<int64_t>& shape) const {
  const std::vector<uint32_t> extents(shape.begin(), shape.end());
  require(std::ranges::equal(shape, extents) && ir::is_tile_shape(extents),
          "a tile's extents must be powers of two, with at most {} elements in all", limits::kTileElements);
  return ir::tile_type(scalar, extents);
}

const ir::Type* Translator::ir_type_of(ValueId id) const {
  const Type& type = type_of(id);
  if (type.kind == Type::kToken) return ir::token_type();
  require(type.kind == Type::kTile, "expected a tile or a token");
  return tile_of(scalar_of(*type.inner), type.shape);
}

Value* Translator::value(ValueId id) const {
  require(values_[id], "expected a tile or a token");
  return values_[id];
}

ir::Values Translator::values(std::span<const ValueId> ids) const {
  ir::Values all;
  for (const ValueId id : ids) all.push_back(value(id));
  return all;
}

Term Translator::integer(ValueId id) {
  require(kind_in(id) >= Type::kI8 && kind_in(id) <= Type::kI64, "expected an integer");
  return term(value(id));
}

Term Translator::constant(Scalar scalar, Integer number) {
  return term(module_.constant(scalar, wrap_to(scalar, number)));
}

void Translator::define(ValueId id, Value* value) {
  require(value->type == ir_type_of(id), "the result is declared as '{}', but it is a '{}'",
          to_string(ir_type_of(id)), to_string(value->type));
  values_[id] = value;
}

// Control flow.

/// Translates a block into `into`. If it ends in the `continue` of a loop that has no scope for that, it
/// leaves `into` open and returns the next values.
ir::Values Translator::body(const Block& block, ir::Block& into, const Targets& targets) {
  const ir::Builder outer = std::exchange(builder_, builder_.in(into));
  ir::Values next;
  for (const Operation& operation : block.operations) {
    builder_.origin.span = operation.span;
    require(is_terminator(operation.opcode) == (&operation == &block.operations.back()),
            "a block must end in its only terminator");
    require(module_.inst_count() <= limits::kInstructions, "the kernel passes the limit of {} instructions",
            limits::kInstructions);
    if (operation.opcode == Opcode::Continue && targets.loop && !targets.iteration) {
      next = values(operation.operands[0]);
    } else if (is_terminator(operation.opcode)) {
      terminate(operation, targets);
    } else {
      translate(operation, targets);
    }
  }
  if (block.operations.empty())
    terminate({.opcode = targets.yield ? Opcode::Yield : Opcode::Return, .operands = {{}}}, targets);
  builder_ = outer;
  return next;
}

void Translator::terminate(const Operation& terminator, const Targets& targets) {
  if (terminator.opcode == Opcode::Return) return builder_.return_();
  ir::Inst* target = terminator.opcode == Opcode::Yield   ? targets.yield
                     : terminator.opcode == Opcode::Break ? targets.loop
                                                          : targets.iteration;
  require(target, "'{}' cannot stand here", name_of(terminator.opcode));
  builder_.exit(target, values(terminator.operands[0]));
}

void Translator::add_results(const Operation& operation, ir::Inst* construct) {
  for (const ValueId result : operation.results)
    define(result, module_.add_result(construct, ir_type_of(result)));
}

void Translator::branch(const Operation& operation, Targets targets) {
  require(operation.regions.size() == 2, "an 'if' has two regions");
  targets.yield = builder_.if_(value(operation.operands[0][0]));
  for (const size_t side : {0, 1}) body(operation.regions[side], targets.yield->blocks[side], targets);
  add_results(operation, targets.yield);
}

void Translator::loop(const Operation& operation) {
  const bool is_counted = operation.opcode == Opcode::For;
  const std::vector<ValueId>& given = operation.operands[0];
  require(operation.regions.size() == 1 &&
              operation.regions[0].parameters.size() + (is_counted ? 2 : 0) == given.size() &&
              given.size() >= (is_counted ? 3 : 0),
          "the loop's operands do not match its region");
  const Block& region = operation.regions[0];
  ir::Values first = values(given);
  if (is_counted) first.erase(first.begin() + 1, first.begin() + 3);
  const uint32_t first_inside = module_.value_count();
  ir::Inst* made = builder_.loop(first);
  ir::Block& block = made->blocks[0];
  for (size_t i = 0; i < first.size(); ++i) define(region.parameters[i], block.parameters[i]);
  const ir::Values carried(block.parameters.begin() + (is_counted ? 1 : 0), block.parameters.end());

  const ir::Builder outer = std::exchange(builder_, builder_.in(block));
  if (is_counted) {
    const auto compared = [&](ValueId id) {
      return (operation.flags & 1) != 0 ? integer(id).bits() : integer(id);
    };
    const Term end = compared(given[1]);
    builder_.exit_if((end <= compared(region.parameters[0])).value(), made, carried);
  }
  ir::Values next;
  if (continues_early(region)) {
    ir::Inst* iteration = builder_.scope();
    body(region, iteration->blocks[0], {.loop = made, .iteration = iteration});
    for (const Value* parameter : carried) next.push_back(module_.add_result(iteration, parameter->type));
  } else {
    next = body(region, block, {.loop = made});
  }
  if (!builder_.terminated()) {
    if (is_counted) next.insert(next.begin(), (integer(region.parameters[0]) + integer(given[2])).value());
    builder_.repeat(made, next);
  }
  builder_ = outer;
  add_results(operation, made);

  // cuTile hoists a load out of a loop, but joins its token only inside. If the loop never runs, nothing uses
  // the loaded tile, so that is no race.
  if (!is_counted || next.size() != made->results.size() + 1) return;
  for (size_t i = 0; i < made->results.size(); ++i) {
    if (made->results[i]->type != ir::token_type()) continue;
    ir::Values tokens = loads_joined_by(next[i + 1], first_inside);
    tokens.push_back(made->results[i]);
    if (tokens.size() > 1) define(operation.results[i], builder_.emit(Op::Join, ir::token_type(), tokens));
  }
}

void Translator::combine(const Operation& operation) {
  const std::vector<ValueId>& tiles = operation.operands[0];
  const size_t count = tiles.size();
  require(operation.regions.size() == 1 && operation.regions[0].parameters.size() == 2 * count &&
              operation.attributes.size() == count && operation.numbers[0] < limits::kTileAxes,
          "the operands do not match the combiner");
  ir::Values operands = values(tiles);
  for (size_t i = 0; i < count; ++i) {
    const Scalar scalar = operands[i]->scalar();
    operands.push_back(
        module_.constant(scalar, held_bits(kind_in(tiles[i]), scalar, operation.attributes[i].bits)));
  }
  const Op op = operation.opcode == Opcode::Reduce ? Op::Reduce
                : operation.numbers[1] != 0        ? Op::ReverseScan
                                                   : Op::Scan;
  ir::Inst* made = builder_.append(op, std::move(operands));
  made->axis = operation.numbers[0];
  ir::Block& block = made->blocks.emplace_back();
  // The region takes a pair for each tile. As in NVIDIA's compiler, the first of a pair is the earlier one.
  for (size_t i = 0; i < 2 * count; ++i) {
    const ValueId parameter = operation.regions[0].parameters[2 * (i % count) + i / count];
    define(parameter, module_.add_parameter(block, ir_type_of(parameter), made));
  }
  const bool was_traced = std::exchange(is_traced_, false);
  body(operation.regions[0], block, {.yield = made});
  is_traced_ = was_traced;
  add_results(operation, made);
}

// Operations.

void Translator::translate(const Operation& operation, const Targets& targets) {
  switch (operation.opcode) {
    case Opcode::If: return branch(operation, targets);
    case Opcode::For:
    case Opcode::Loop: return loop(operation);
    case Opcode::Reduce:
    case Opcode::Scan: combine(operation); break;
    case Opcode::GetTileBlockId: return block_ids(operation, ir::Input::WorkgroupId);
    case Opcode::GetNumTileBlocks: return block_ids(operation, ir::Input::NumWorkgroups);
    case Opcode::IntToPtr:
      throw Fault(operation.span,
                  "'int_to_ptr' is not supported: every pointer must derive from a parameter");
    case Opcode::MmaFScaled: throw Fault(operation.span, "'{}' is not supported", name_of(operation.opcode));
    case Opcode::Alloca: return define(operation.results[0], start_of(operation.results[0]));
    case Opcode::GetGlobal: return define(operation.results[0], start_of(globals_.at(operation.bytes)));
    case Opcode::Assert: return assert_true(operation);
    case Opcode::Print: return print(operation);
    default:
      if (translate_memory(operation)) break;
      require(operation.results.size() == 1, "expected one result");
      define(operation.results[0], compute(operation, ir_type_of(operation.results[0])));
  }
  if (!is_traced_ || !is_shown(operation.opcode)) return;
  for (const ValueId result : operation.results) {
    if (type_of(result).kind == Type::kTile)
      builder_.emit(Op::Name, values_[result]->type, {values_[result]})->name = name_of(operation.opcode);
  }
}

void Translator::block_ids(const Operation& operation, ir::Input input) {
  Value* all = builder_.input(input);
  for (uint32_t axis = 0; axis < 3; ++axis)
    define(operation.results[axis], builder_.convert(builder_.extract(all, builder_.u32(axis)), Scalar::I32));
}

Value* Translator::compute(const Operation& operation, const ir::Type* type) {
  std::vector<ValueId> ids;
  for (const std::vector<ValueId>& group : operation.operands)
    ids.insert(ids.end(), group.begin(), group.end());
  ir::Values operands = values(ids);
  switch (operation.opcode) {
    case Opcode::Constant: return table(operation, type);
    case Opcode::Iota: return builder_.emit(Op::Iota, type, {});
    case Opcode::MakeToken:
    case Opcode::JoinTokens: return builder_.emit(Op::Join, type, std::move(operands));
    case Opcode::Reshape: return term(operands[0]).reshaped(type->shape).value();
    case Opcode::Broadcast: return term(operands[0]).broadcast(type->shape).value();
    case Opcode::Pack:
    case Opcode::Unpack: return builder_.emit(Op::Bitcast, type, std::move(operands));
    case Opcode::MmaF:
    case Opcode::MmaI: return multiply(operation, type);
    case Opcode::Extract:
      for (size_t i = 1; i < ids.size(); ++i) operands[i] = integer(ids[i]).bits().to(Scalar::U32).value();
      return builder_.emit(Op::Slice, type, std::move(operands));
    case Opcode::Cat: {
      Value* joined = builder_.emit(Op::Concat, type, std::move(operands));
      joined->def->axis = std::min<uint64_t>(operation.numbers[0], UINT8_MAX);
      return joined;
    }
    case Opcode::Permute: {
      if (operation.list.empty()) return operands[0];
      Value* permuted = builder_.emit(Op::Permute, type, std::move(operands));
      permuted->def->cases = {{operation.list.begin(), operation.list.end()}};
      return permuted;
    }
    default: break;
  }
  std::vector<Term> terms;
  for (const ValueId id : ids) {
    require(kind_in(id) != Type::kPointer || operation.opcode == Opcode::Select, "expected numbers");
    terms.push_back(term(value(id)));
  }
  require(kind_in(operation.results[0]) != Type::kPointer || operation.opcode == Opcode::Select,
          "the result must be numbers");
  const std::optional<Term> result =
      element_wise(operation, terms, kind_in(ids.at(0)), kind_in(operation.results[0]));
  if (!result) throw Fault(operation.span, "'{}' does not take these types", name_of(operation.opcode));
  return result->value();
}

/// The bytes hold one element that stands for all, or every element; of i1s, eight to a byte or one.
std::vector<ir::Constant> Translator::elements_of(std::string_view bytes, Type::Kind kind,
                                                  const ir::Type* type) const {
  require(kind != Type::kPointer, "a pointer cannot be a constant");
  const uint64_t count = type->scalars;
  const bool is_short = kind == Type::kTF32 && (bytes.size() == 3 || bytes.size() == 3 * count);
  const size_t size = kind == Type::kI1 ? 1 : is_short ? 3 : size_of(type->scalar);
  const auto element = [&](uint64_t i) {
    Bits bits = 0;
    std::memcpy(&bits, &bytes[i * size], size);
    return ir::Constant(type->scalar, held_bits(kind, type->scalar, bits));
  };
  const bool is_packed = kind == Type::kI1 && count > 1 && bytes.size() == (count + 7) / 8 &&
                         (count > 8 || (bytes[0] != 0 && bytes[0] != '\xff'));
  if (!is_packed && bytes.size() == size) return {element(0)};
  require(is_packed || bytes.size() == count * size, "the constant has {} bytes, which do not match its type",
          bytes.size());
  std::vector<ir::Constant> elements;
  for (uint64_t i = 0; i < count; ++i)
    elements.push_back(is_packed ? ir::Constant(Scalar::Bool, bytes[i / 8] >> i % 8 & 1) : element(i));
  return elements;
}

Value* Translator::table(const Operation& operation, const ir::Type* type) {
  std::vector<ir::Constant> elements = elements_of(operation.bytes, kind_in(operation.results[0]), type);
  if (elements.size() == 1) return term(module_.constant(elements[0])).broadcast(type->shape).value();
  return builder_.emit(
      Op::Table, type,
      {module_.constant({module_.types.array(type->element, type->scalars), std::move(elements)})});
}

Value* Translator::multiply(const Operation& operation, const ir::Type* type) {
  ir::Values operands;
  for (size_t i = 0; i < 3; ++i) {
    const ValueId id = operation.operands[i][0];
    const bool is_unsigned_factor = operation.opcode == Opcode::MmaI && i < 2 && operation.numbers[i] == 0;
    operands.push_back(is_unsigned_factor ? integer(id).bits().value() : value(id));
  }
  Value* product = builder_.emit(Op::Mma, type, std::move(operands));
  product->def->is_tf32 =
      kind_in(operation.operands[0][0]) == Type::kTF32 && kind_in(operation.operands[1][0]) == Type::kTF32;
  return product;
}

}  // namespace lanework::tile_ir
