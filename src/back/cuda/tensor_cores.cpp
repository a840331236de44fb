#include "back/cuda/tensor_cores.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <vector>

#include "ir/tensor_cores.h"

namespace lanework::cuda {
namespace {

using ir::Inst;
using ir::Op;
using ir::Value;
using Use = std::function<Expression(const Value*)>;

/// Builds an `asm` statement whose outputs are an instruction's results.
class Assembly {
 public:
  Assembly(const Inst& inst, const Use& use) : use_(use) {
    for (const Value* result : inst.results)
      outputs_.push_back(fmt::format(R"("{}{}"({}))", updated_operands(inst).empty() ? '=' : '+',
                                     constraint(result), use(result).text));
  }

  std::string results() const { return list(0, outputs_.size()); }
  std::string input(char constraint, std::string_view text) {
    inputs_.push_back(fmt::format(R"("{}"({}))", constraint, text));
    return fmt::format("%{}", outputs_.size() + inputs_.size() - 1);
  }
  std::string inputs(std::span<Value* const> values) {
    for (const Value* value : values) input(constraint(value), use_(value).text);
    return list(outputs_.size() + inputs_.size() - values.size(), values.size());
  }
  void add(std::string_view instruction) { lines_.push_back(fmt::format(R"("{};")", instruction)); }

  std::string statement() const {
    return fmt::format(R"(asm volatile({} : {} : {} : "memory");)", fmt::join(lines_, "\n    "),
                       fmt::join(outputs_, ", "), fmt::join(inputs_, ", "));
  }

 private:
  static char constraint(const Value* value) { return value->scalar() == Scalar::F32 ? 'f' : 'r'; }
  static std::string list(size_t first, size_t count) {
    std::string text;
    for (size_t i = first; i < first + count; ++i) text += fmt::format("{}%{}", i == first ? "" : ",", i);
    return '{' + text + '}';
  }

  const Use& use_;
  std::vector<std::string> lines_;
  std::vector<std::string> outputs_;
  std::vector<std::string> inputs_;
};

std::string arguments(std::span<Value* const> values, const Use& use) {
  std::vector<std::string> texts;
  for (const Value* value : values) texts.push_back(use(value).text);
  return fmt::format("{}", fmt::join(texts, ", "));
}

std::string_view ptx_type(Scalar factor) {
  return factor == Scalar::F32 ? "tf32" : factor == Scalar::I8 ? "s8" : name_of(factor);
}
std::string_view sum_type(const Inst& product) {
  return is_float(product.result()->scalar()) ? "f32" : "s32";
}
uint32_t depth_of_step(const Inst& product) {
  return ir::kStepBytes / size_of(product.operands[0]->scalar());
}
std::string factor_types(const Inst& product) {
  return fmt::format("{}.{}", ptx_type(product.operands[0]->scalar()),
                     ptx_type(product.operands[1]->scalar()));
}

/// A matrix descriptor has fields for the address, the distance between panels, the distance between groups
/// of eight rows, all in units of 16 bytes, and the swizzle.
std::string descriptor(const ir::StagedMatrix& matrix, uint32_t step, const Use& use) {
  const uint64_t leading = matrix.is_transposed ? matrix.panel_bytes / 16 : 1;
  const uint64_t stride = 8 * matrix.row_bytes / 16;
  const uint64_t swizzle = 8 - std::countr_zero(matrix.row_bytes);
  return fmt::format("matrix_descriptor({}, {:#x}, {:#x})", use(matrix.address).text,
                     leading << 16 | matrix.offset_of_step(step) / 16, swizzle << 30 | stride);
}

void multiply_by_warpgroup(const Inst& inst, Assembly& code, const Use& use) {
  const ir::GroupProduct product(inst);
  const bool is_left_staged = product.left_words().empty();
  std::string modifiers = is_float(product.scalar(0)) ? ", 1, 1" : "";
  for (size_t side = is_left_staged ? 0 : 1; side < 2 && size_of(product.scalar(0)) == 2; ++side)
    modifiers += product.matrix(side).is_transposed ? ", 1" : ", 0";
  code.add("wgmma.fence.sync.aligned");
  for (uint32_t step = 0; step < product.steps(); ++step) {
    constexpr size_t kWords = ir::GroupProduct::kWordsInAStep;
    const std::string left = is_left_staged
                                 ? code.input('l', descriptor(product.matrix(0), step, use))
                                 : code.inputs(product.left_words().subspan(kWords * step, kWords));
    const std::string right = code.input('l', descriptor(product.matrix(1), step, use));
    code.add(fmt::format("wgmma.mma_async.sync.aligned.m64n{}k{}.{}.{} {}, {}, {}, {:d}{}", product.columns(),
                         depth_of_step(inst), sum_type(inst), factor_types(inst), code.results(), left, right,
                         step != 0 || !product.addends().empty(), modifiers));
  }
  code.add("wgmma.commit_group.sync.aligned");
}

}  // namespace

std::span<Value* const> updated_operands(const Inst& inst) {
  if (inst.op == Op::GroupMultiply) return ir::GroupProduct(inst).addends();
  return std::span(inst.operands).last(inst.op == Op::LoadMatrices ? 0 : inst.results.size());
}

Expression operation_on_pairs(const Inst& inst, const std::vector<Expression>& operands) {
  std::vector<std::string> texts;
  for (const Expression& operand : std::span(operands).subspan(1)) texts.push_back(operand.text);
  return {fmt::format("{}_{}({})", inst.op == Op::PackFloats ? "pack" : "fma",
                      name_of(inst.operands[0]->scalar()), fmt::join(texts, ", "))};
}

std::string ring_statement(const Inst& inst, const Copiers& copiers, const Use& use) {
  const std::string_view name = ir::name_of(inst.op);
  if (inst.op == Op::OpenRing)
    return fmt::format("{}<{}>({});", name, copiers.count(), arguments(inst.operands, use));
  if (inst.op == Op::ClaimStage || inst.op == Op::CommitStage)
    return fmt::format("{}<{}>({}, {});", name, copiers.count(), copiers.warp, arguments(inst.operands, use));
  if (inst.op != Op::BulkCopy) return fmt::format("{}({});", name, arguments(inst.operands, use));
  const ir::BulkTransfer copy(inst);
  const ir::BulkShape shape = copy.shape();
  const size_t map = std::ranges::find(copiers.maps, TensorMap::of(inst)) - copiers.maps.begin();
  return fmt::format("if ({} == {}) bulk_copy<{}, {}, {}, {}, {}>({}, {});", copiers.warp,
                     map % copiers.count(), copy.start().place.scale, shape.row_bytes, shape.panels,
                     shape.rows, shape.box_rows(), copiers.names[map],
                     arguments(copy.operands.first(ir::BulkTransfer::kVariables), use));
}

std::string tensor_statement(const Inst& inst, const Use& use) {
  const std::span<Value* const> operands = inst.operands;
  Assembly code(inst, use);
  switch (inst.op) {
    case Op::CopyAsync:
      return fmt::format("copy_async<{}>({}, {} + {} * {}ull, {});", operands[4]->bits(),
                         use(operands[3]).text, use(operands[0]).enclosed(), use(operands[1]).enclosed(),
                         operands[0]->def->place.scale, use(operands[2]).text);
    case Op::StagingFence: return "fence_for_warpgroups();";
    case Op::CommitCopies: code.add("cp.async.commit_group"); break;
    case Op::AwaitCopies: code.add(fmt::format("cp.async.wait_group {}", operands[0]->bits())); break;
    case Op::LoadMatrices:
      code.add(fmt::format("ldmatrix.sync.aligned.m8n8.x{}{}.shared.b16 {}, [{}]", inst.results.size(),
                           operands[1]->bits() != 0 ? ".trans" : "", code.results(),
                           code.input('r', use(operands[0]).text)));
      break;
    case Op::WarpMultiply: {
      const std::string left = code.inputs(operands.subspan(2, 4));
      code.add(fmt::format("mma.sync.aligned.m16n8k{0}.row.col.{1}.{2}.{1} {3}, {4}, {5}, {3}",
                           depth_of_step(inst), sum_type(inst), factor_types(inst), code.results(), left,
                           code.inputs(operands.subspan(6, 2))));
      break;
    }
    case Op::GroupMultiply: multiply_by_warpgroup(inst, code, use); break;
    default: code.add(fmt::format("wgmma.wait_group.sync.aligned {}", operands[0]->bits()));
  }
  return code.statement();
}

}  // namespace lanework::cuda
