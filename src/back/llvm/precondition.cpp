#include "back/llvm/precondition.h"

namespace lanework::llvm {
namespace {

using passes::Precondition;
using Op = Precondition::Op;

class Evaluator {
 public:
  Evaluator(Code& code, const Precondition& precondition, const WorkgroupRun& run, Storage& storage)
      : code_(code), nodes_(precondition.nodes()), run_(run), storage_(storage), values_(nodes_.size()) {}

  /// Evaluates a node on demand, so that only the nodes that a requirement uses are emitted.
  Val operator()(uint32_t number) {
    if (values_[number]) return values_[number];
    const Precondition::Node& node = nodes_[number];
    Vals operands;
    for (uint32_t i = 0; i < node.arity(); ++i) operands.push_back((*this)(node.operands[i]));
    return values_[number] = node.arity() == 0 ? leaf(node) : apply(node.op, operands);
  }

 private:
  Val leaf(const Precondition::Node& node) const {
    switch (node.op) {
      case Op::FirstId: return run_.first[node.value];
      case Op::LastId: return run_.last[node.value];
      case Op::Count: return run_.count[node.value];
      case Op::Word: return code_.cast("sext", storage_.fix_word(node.slot, node.value), kI64);
      case Op::BufferSize: return storage_.buffer_size(node.slot);
      default: return constant(kI64, node.value);
    }
  }

  Val apply(Op op, const Vals& x) const {
    switch (op) {
      case Op::Add: return code_.binary("add", x[0], x[1]);
      case Op::Sub: return code_.binary("sub", x[0], x[1]);
      case Op::Mul: return code_.binary("mul", x[0], x[1]);
      case Op::Div: return code_.binary("sdiv", x[0], x[1]);
      case Op::Shl: return code_.binary("shl", x[0], x[1]);
      case Op::Shr: return code_.binary("ashr", x[0], x[1]);
      case Op::And: return code_.binary("and", x[0], x[1]);
      case Op::Min: return code_.intrinsic("smin", x);
      case Op::Max: return code_.intrinsic("smax", x);
      case Op::AtMost: return code_.cast("zext", code_.compare("sle", x[0], x[1]), kI64);
      case Op::Choose: return code_.select(code_.compare("ne", x[0], 0), x[1], x[2]);
      default:
        return code_.binary("lshr", constant(kI64, INT64_MAX),
                            code_.binary("sub", code_.intrinsic("ctlz", {x[0], zero(kI1)}), 1));
    }
  }

  Code& code_;
  const std::vector<Precondition::Node>& nodes_;
  const WorkgroupRun& run_;
  Storage& storage_;
  Vals values_;
};

}  // namespace

void require(Code& code, const Precondition& precondition, const WorkgroupRun& run, Storage& storage,
             const Code::Label& otherwise) {
  // The ranges that were used to build the formula assume these bounds on the workgroup ids.
  Val holds = code.compare("ult", run.last[0], run.count[0]);
  for (const Val& id : run.last)
    holds = code.both(holds, code.compare("ult", id, passes::kMostFastWorkgroups));
  code.require(holds, otherwise);

  Evaluator evaluate(code, precondition, run, storage);
  // Load every word once, even one that was folded out of the formula: the folding assumed that two reads of
  // it are equal.
  for (uint32_t node = 0; node < precondition.nodes().size(); ++node) {
    if (precondition.nodes()[node].op == Op::Word) evaluate(node);
  }
  holds = ones(kI1);
  for (const auto& [nodes, gap] : precondition.requirements()) {
    const Val lesser = code.binary("add", evaluate(nodes.first), gap);
    holds = code.both(holds, code.compare("sle", lesser, evaluate(nodes.second)));
  }
  code.require(holds, otherwise);
}

}  // namespace lanework::llvm
