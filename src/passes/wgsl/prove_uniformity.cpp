// A barrier needs all of a workgroup, so in a sound kernel each condition that *steers* control to one is the
// same in every invocation. WGSL wants a proof, and has none for what comes from writable memory, such as the
// result of a tile's reduction. This follows its analysis on a graph of values and points of control, to find
// those conditions. It does not follow what a callee writes through a pointer.
#include <map>
#include <unordered_map>

#include "passes/rewrite.h"
#include "passes/wgsl/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool seems_to_vary(const Inst& inst) {
  if (inst.op == Op::Input) {
    return inst.input != Input::WorkgroupId && inst.input != Input::NumWorkgroups &&
           inst.input != Input::SubgroupSize && inst.input != Input::NumSubgroups;
  }
  if (inst.op != Op::Load) return inst.is(kAtomic) || inst.is(kSubgroup);
  const Type* pointer = inst.operands[0]->type;
  return pointer->space != Space::Function && pointer->access != AccessMode::Read;
}

bool points_to_function_memory(const Value* value) {
  return value->type->is(Type::Kind::Pointer) && value->type->space == Space::Function;
}

class Analysis {
 public:
  explicit Analysis(const Module& module) : nodes_(module.value_count()) {
    for (const Function* function : module.functions) {
      callee_ = &callees_.try_emplace(function, Callee{point({}), add()}).first->second;
      visit(function->body, callee_->entry);
    }
    find_steering();
    // What a function gives one caller must not depend on what another passes it.
    spread(&Node::callers);
    spread(&Node::parameters);
  }

  bool needs_proof(const Inst& inst) const { return steers_[&inst] && nodes_[inst.operands[0]->id].varies; }

 private:
  using Id = uint32_t;  ///< A value's node has the value's id.
  using Ids = std::vector<Id>;

  struct Node {
    Ids dependents;
    Ids callers;                   ///< Of a function's result: the results of its calls.
    Ids parameters;                ///< Of an argument.
    Ids earlier;                   ///< Of a point: those that decide whether it is reached.
    const Inst* branch = nullptr;  ///< Of a point: the construct whose condition does too.
    bool leads_to_barrier = false;
    bool varies = false;
  };

  struct Callee {
    Id entry;
    Id result;
  };

  struct Open {
    const Inst* construct;
    Id after;
  };

  Id add() {
    nodes_.emplace_back();
    return static_cast<Id>(nodes_.size() - 1);
  }

  void depend(Id node, Id on) { nodes_[on].dependents.push_back(node); }

  void follow(Id later, Id earlier) {
    nodes_[later].earlier.push_back(earlier);
    depend(later, earlier);
  }

  Id point(const Ids& earlier) {
    const Id id = add();
    for (const Id one : earlier) follow(id, one);
    return id;
  }

  void hand_over(const Values& from, const Values& to, Id here) {
    for (size_t i = 0; i < from.size(); ++i) {
      depend(to[i]->id, from[i]->id);
      depend(to[i]->id, here);
    }
  }

  /// A store to a whole variable gives it fresh contents, which join the earlier ones when the block ends.
  void visit(const Block& block, Id start) {
    std::vector<std::pair<const Value*, Id>> replaced;
    Id here = start;
    for (const Inst* inst : block.insts) {
      if (inst->is(kConstruct)) {
        here = construct(*inst, here);
      } else if (inst->op == Op::Repeat) {
        hand_over(inst->operands, block.parameters, here);
        follow(start, here);
      } else if (inst->is(kTerminator)) {
        leave(*inst, here);
      } else {
        if (inst->op == Op::Store && inst->operands[0]->made_by(Op::Declare))
          replaced.emplace_back(inst->operands[0], std::exchange(contents_of(inst->operands[0]), add()));
        operation(*inst, here);
      }
    }
    for (auto store = replaced.rbegin(); store != replaced.rend(); ++store)
      depend(store->second, std::exchange(contents_of(store->first), store->second));
  }

  Id& contents_of(const Value* pointer) {
    while (const Inst* access = pointer->made_by(Op::Access)) pointer = access->operands[0];
    return contents_.try_emplace(pointer, pointer->id).first->second;
  }

  Id construct(const Inst& inst, Id before) {
    const Id inside = point({before});
    if (inst.op == Op::If || inst.op == Op::Switch) nodes_[inside].branch = &inst;
    if (inst.op == Op::Loop) hand_over(inst.operands, inst.blocks[0].parameters, before);
    const Id after = point({before});
    open_.push_back({&inst, after});
    for (const Block& block : inst.blocks) visit(block, inside);
    open_.pop_back();
    return after;
  }

  /// Only those who do not leave here get to the ends of the constructs in between.
  void leave(const Inst& inst, Id here) {
    for (auto open = open_.rbegin(); open != open_.rend() && open->construct != inst.target; ++open)
      follow(open->after, here);
    if (inst.op == Op::Exit) return hand_over(inst.operands, inst.target->results, here);
    depend(callee_->result, here);
    for (const Value* operand : inst.operands) depend(callee_->result, operand->id);
  }

  void operation(const Inst& inst, Id here) {
    if (inst.is(kBarrier) || inst.op == Op::UniformLoad) return barriers_.push_back(here);
    if (inst.op == Op::Store && points_to_function_memory(inst.operands[0])) {
      for (const Id source : {here, inst.operands[0]->id, inst.operands[1]->id})
        depend(contents_of(inst.operands[0]), source);
    }
    for (const Value* result : inst.results) {
      nodes_[result->id].varies = seems_to_vary(inst);
      if (inst.op == Op::Declare) contents_[result] = add();
      for (const Value* operand : inst.operands) {
        depend(result->id, operand->id);
        if (inst.op != Op::Access && points_to_function_memory(operand))
          depend(result->id, contents_of(operand));
      }
    }
    if (!inst.callee) return;
    const Callee& callee = callees_.at(inst.callee);
    nodes_[callee.entry].earlier.push_back(here);
    for (const Value* result : inst.results) nodes_[callee.result].callers.push_back(result->id);
    for (size_t i = 0; i < inst.operands.size(); ++i)
      nodes_[inst.operands[i]->id].parameters.push_back(inst.callee->body.parameters[i]->id);
  }

  /// A condition that steers will be uniform one way or another, so only the others make control vary.
  void find_steering() {
    for (Ids pending = barriers_; !pending.empty();) {
      Node& node = nodes_[pending.back()];
      pending.pop_back();
      if (!std::exchange(node.leads_to_barrier, true))
        pending.insert(pending.end(), node.earlier.begin(), node.earlier.end());
    }
    for (Id id = 0; id < nodes_.size(); ++id) {
      const Inst* branch = nodes_[id].branch;
      if (branch && !(steers_[branch] = nodes_[id].leads_to_barrier)) depend(id, branch->operands[0]->id);
    }
  }

  void spread(Ids Node::* across_calls) {
    Ids pending;
    for (Id id = 0; id < nodes_.size(); ++id) {
      if (nodes_[id].varies) pending.push_back(id);
    }
    while (!pending.empty()) {
      const Node& node = nodes_[pending.back()];
      pending.pop_back();
      for (const Ids* edges : {&node.dependents, &(node.*across_calls)}) {
        for (const Id next : *edges) {
          if (!std::exchange(nodes_[next].varies, true)) pending.push_back(next);
        }
      }
    }
  }

  std::vector<Node> nodes_;
  std::unordered_map<const Function*, Callee> callees_;
  const Callee* callee_ = nullptr;                 ///< The function at hand.
  std::unordered_map<const Value*, Id> contents_;  ///< Of function variables, at the point at hand.
  std::vector<Open> open_;
  Ids barriers_;
  SideTable<Inst, bool> steers_;
};

/// The load has a barrier on each side, so one variable serves every condition of its type.
Value* broadcast(Builder& builder, Value* value, Value* variable) {
  Inst* choice =
      builder.if_(builder.binary(Op::Eq, builder.input(Input::LocalInvocationIndex), builder.u32(0)));
  Builder first = builder.in(choice->blocks[0]);
  first.store(variable, value);
  first.exit(choice);
  builder.in(choice->blocks[1]).exit(choice);
  return builder.emit(Op::UniformLoad, value->type, {variable});
}

}  // namespace

void prove_uniformity(Module& module) {
  const Analysis analysis(module);
  std::map<const Type*, Value*> variables;
  for (Function* function : module.functions) {
    rebuild_all(module, function->body, [&](Inst& inst, Builder& builder) {
      if (analysis.needs_proof(inst)) {
        const Type* type = inst.operands[0]->type;
        Value*& variable = variables[type];
        if (!variable)
          variable =
              module.add_variable({.name = "agreed", .space = Space::Workgroup, .type = type})->pointer;
        inst.operands[0] = broadcast(builder, inst.operands[0], variable);
      }
      keep(inst, builder);
    });
  }
}

}  // namespace lanework::passes
