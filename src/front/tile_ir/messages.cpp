// Prints and assertions, as writes to the kernel's log (ir/log.h).
#include "front/tile_ir/translator.h"

namespace lanework::tile_ir {
namespace {

using ir::Op;
using ir::Value;

constexpr uint32_t kGroupOfLog = 2;

}  // namespace

void Translator::declare_log() {
  ir::Log log;
  walk(entry_.body, [&](const Operation& operation) {
    if (operation.opcode != Opcode::Assert && operation.opcode != Opcode::Print) return;
    builder_.origin.span = operation.span;
    message_numbers_[&operation] = log.messages.size();
    if (operation.opcode == Opcode::Assert)
      return log.messages.push_back(
          {.span = operation.span, .is_assertion = true, .text = std::string(operation.bytes)});
    std::vector<const ir::Type*> types;
    for (const ValueId id : operation.operands[0]) {
      require(kind_in(id) != Type::kE8M0, "an f8E8M0FNU cannot be printed; convert it first");
      types.push_back(ir_type_of(id));
    }
    log.messages.push_back(ir::parse_format(operation.bytes, types, operation.span));
  });
  if (log.messages.empty()) return;
  const ir::Type* type = module_.types.array(ir::scalar_type(Scalar::U64), log.words());
  module_.add_variable({.name = "log",
                        .space = ir::Space::Storage,
                        .type = type,
                        .span = entry_.span,
                        .initializer = ir::Constant::zero(type),
                        .group = kGroupOfLog});
  module_.log = std::make_shared<ir::Log>(std::move(log));
}

/// A Scatter, or an Update of which the caller sets the operation.
ir::Inst* Translator::access_log(Op op, Term data, Term offsets, Term mask, Value* token) {
  ir::Inst* made = builder_.append(op, {module_.buffers().back()->pointer, token, data.value(),
                                        offsets.to(Scalar::I64).value(), mask.value()});
  if (op == Op::Update) module_.add_result(made, data.value()->type);
  module_.add_result(made, ir::token_type());
  return made;
}

Term Translator::block_number() {
  Value* id = builder_.input(ir::Input::WorkgroupId);
  Value* count = builder_.input(ir::Input::NumWorkgroups);
  const auto along = [&](Value* all, uint32_t axis) {
    return term(builder_.extract(all, builder_.u32(axis))).to(Scalar::U64);
  };
  Term number = along(id, 2);
  for (const uint32_t axis : {1, 0}) {
    const Term scaled = number * along(count, axis);
    number = scaled + along(id, axis);
  }
  return number;
}

void Translator::assert_true(const Operation& operation) {
  const ValueId id = operation.operands[0][0];
  require(kind_in(id) == Type::kI1, "expected a tile of i1");
  const Term elements = term(builder_.emit(Op::Iota, with_scalar(value(id)->type, Scalar::U32), {}));
  const Term block = block_number() << ir::Log::kElementBits;
  const Term place = ~(elements.to(Scalar::U64) | block);
  const Term fails = ~term(value(id));
  Value* token = builder_.emit(Op::Join, ir::token_type(), {});
  access_log(Op::Update, place, constant(Scalar::I64, 1 + message_numbers_.at(&operation)), fails, token)
      ->atomic = Op::AtomicMax;
}

/// A block's records are in the order in which it claims them, which is program order.
void Translator::print(const Operation& operation) {
  const ir::Log& log = *module_.log;
  const uint32_t number = message_numbers_.at(&operation);
  const Term size = constant(Scalar::U64, log.messages[number].words());
  const std::vector<ValueId>& given_token = operation.operands[1];
  Value* token = given_token.empty() ? builder_.emit(Op::Join, ir::token_type(), {}) : value(given_token[0]);
  ir::Inst* claim = access_log(Op::Update, size, constant(Scalar::I64, 0), constant(Scalar::Bool, 1), token);
  claim->atomic = Op::AtomicAdd;

  Term next = term(claim->result()) + log.first_record();
  const Term fits = next + size <= log.words();
  const auto append = [&](Term words) {
    const ir::Type* type = words.value()->type;
    access_log(Op::Scatter, words, next + term(builder_.emit(Op::Iota, type, {})), fits, token);
    next = next + static_cast<double>(type->scalars);
  };
  const Term start = std::exchange(next, next + 1);
  append(block_number());
  for (const ValueId id : operation.operands[0]) {
    const Term operand = kind_in(id) == Type::kPointer ? address_of(id, value(id)) : term(value(id));
    append((operand.scalar() == Scalar::Bool ? operand : operand.bits()).to(Scalar::U64));
  }
  next = start;  // The first word goes last, since a dispatch may be stopped half way.
  append(constant(Scalar::U64, number + 1));
  require(operation.results.size() <= 1, "the wrong number of results");
  if (!operation.results.empty()) define(operation.results[0], claim->results.back());
}

}  // namespace lanework::tile_ir
