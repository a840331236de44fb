// Uniformity analysis, as reachability in a graph whose nodes are values and control-flow *points*. It finds
// at least all the non-uniformity that WGSL's own analysis does.
#include "passes/wgsl/uniformity.h"

#include <unordered_map>

#include "passes/rewrite.h"

namespace lanework::passes {
namespace {

using namespace ir;

bool seems_to_vary(const Inst& inst, Rules rules) {
  if (inst.op == Op::Input) {
    return inst.input != Input::WorkgroupId && inst.input != Input::NumWorkgroups &&
           inst.input != Input::SubgroupSize && inst.input != Input::NumSubgroups;
  }
  if (inst.op == Op::TextureLoad) return inst.operands[0]->variable->writable && rules != Rules::Actual;
  if (inst.op != Op::Load) return inst.is(kAtomic) || inst.is(kSubgroup);
  const Type* pointer = inst.operands[0]->type;
  if (rules == Rules::Actual)
    return pointer->space == Space::Private && !path_of(inst.operands[0]).root->variable;
  return pointer->space != Space::Function && pointer->access != AccessMode::Read;
}

bool points_to_function_memory(const Value* value) {
  return value->type->is(Type::Kind::Pointer) && value->type->space == Space::Function;
}

class Analysis {
 public:
  Analysis(const Module& module, Rules rules) : rules_(rules), nodes_(module.value_count()) {
    for (const Variable* variable : module.variables) {
      statics_[variable] = add();
      nodes_.back().is_static = true;
    }
    for (const Function* function : module.functions) {
      callee_ = &callees_.try_emplace(function, Callee{point({}), add()}).first->second;
      visit(function->body, callee_->entry);
    }
    mark_barrier_control();
    spread();
  }

  Variation findings(const Module& module) const {
    Variation found;
    for (const Node& node : nodes_) {
      if (node.branch && node.leads_to_barrier && nodes_[node.branch->operands[0]->id].varies)
        found.divergent_branches.insert(node.branch);
    }
    for (const Variable* variable : module.variables)
      found.statics[variable] = nodes_[statics_[variable]].varies;
    return found;
  }

 private:
  using Id = uint32_t;  ///< A value's node has the value's id.
  using Ids = std::vector<Id>;

  struct Node {
    Ids dependents;
    Ids callers;     ///< From a function's result or written parameter, to its counterpart at each call.
    Ids parameters;  ///< From an argument or a call's point, to the callee's parameter or entry.
    Ids earlier;     ///< For a point: the points that decide whether it is reached.
    const Inst* branch = nullptr;  ///< For a point: the If or Switch whose condition also decides that.
    bool leads_to_barrier = false;
    bool is_static = false;
    bool varies = false;
    bool varies_for_callers = false;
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

  /// A store to a whole variable is a strong update: the contents get a new node, which is merged into the
  /// previous one at the end of the block.
  void visit(const Block& block, Id start) {
    std::vector<std::pair<Value*, Id>> replaced;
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

  Id& contents_of(Value* pointer) {
    const Value* root = path_of(pointer).root;
    return contents_.try_emplace(root, root->id).first->second;
  }

  /// The node of the private variable that a value points into, if the rules track private variables.
  std::optional<Id> static_behind(Value* value) const {
    const Variable* variable = path_of(value).root->variable;
    if (rules_ != Rules::Actual || !variable || variable->space != Space::Private) return std::nullopt;
    return statics_[variable];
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

  /// Handles an exit or a return. The end of each construct that it crosses is control-dependent on this
  /// point.
  void leave(const Inst& inst, Id here) {
    for (auto open = open_.rbegin(); open != open_.rend() && open->construct != inst.target; ++open)
      follow(open->after, here);
    if (inst.op == Op::Exit) return hand_over(inst.operands, inst.target->results, here);
    depend(callee_->result, here);
    for (const Value* operand : inst.operands) depend(callee_->result, operand->id);
  }

  void operation(const Inst& inst, Id here) {
    if (inst.is(kBarrier) || inst.op == Op::UniformLoad) return barriers_.push_back(here);
    if (inst.op == Op::Store) write(inst.operands[0], {here, inst.operands[0]->id, inst.operands[1]->id});
    Ids sources;
    for (Value* operand : inst.operands) {
      sources.push_back(operand->id);
      if (inst.op == Op::Access) continue;
      if (points_to_function_memory(operand)) sources.push_back(contents_of(operand));
      if (const std::optional<Id> variable = static_behind(operand)) sources.push_back(*variable);
    }
    for (const Value* result : inst.results) {
      nodes_[result->id].varies = seems_to_vary(inst, rules_);
      if (inst.op == Op::Declare) contents_[result] = add();
      for (const Id source : sources) depend(result->id, source);
    }
    if (inst.callee) call(inst, here, std::move(sources));
  }

  void write(Value* pointer, const Ids& sources) {
    const std::optional<Id> target =
        points_to_function_memory(pointer) ? contents_of(pointer) : static_behind(pointer);
    if (!target) return;
    is_written_[path_of(pointer).root] = true;
    for (const Id source : sources) depend(*target, source);
  }

  /// Anything that a callee writes through a pointer is assumed to depend on all of its arguments.
  void call(const Inst& inst, Id here, Ids sources) {
    const Callee& callee = callees_.at(inst.callee);
    nodes_[callee.entry].earlier.push_back(here);
    if (rules_ == Rules::Actual) nodes_[here].parameters.push_back(callee.entry);
    for (const Value* result : inst.results) nodes_[callee.result].callers.push_back(result->id);
    sources.push_back(here);
    const Id given = add();
    for (const Id source : sources) depend(given, source);
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      Value* argument = inst.operands[i];
      const Value* parameter = inst.callee->body.parameters[i];
      nodes_[argument->id].parameters.push_back(parameter->id);
      if (const std::optional<Id> variable = static_behind(argument)) nodes_[*variable].varies = true;
      if (!points_to_function_memory(argument)) continue;
      nodes_[contents_of(argument)].parameters.push_back(parameter->id);
      if (!is_written_[parameter]) continue;
      write(argument, {given});
      nodes_[parameter->id].callers.push_back(contents_of(argument));
    }
  }

  /// Marks the points that lead to a barrier. Their branch conditions will be made uniform in any case, so
  /// only the other branches make control flow non-uniform.
  void mark_barrier_control() {
    for (Ids pending = barriers_; !pending.empty();) {
      Node& node = nodes_[pending.back()];
      pending.pop_back();
      if (!std::exchange(node.leads_to_barrier, true))
        pending.insert(pending.end(), node.earlier.begin(), node.earlier.end());
    }
    for (Id id = 0; id < nodes_.size(); ++id) {
      const Inst* branch = nodes_[id].branch;
      if (branch && !nodes_[id].leads_to_barrier) depend(id, branch->operands[0]->id);
    }
  }

  /// Propagates non-uniformity. It is context-sensitive: one caller's arguments do not affect the result for
  /// another caller, except through a private variable.
  void spread() {
    Ids pending;
    const auto reach = [&](Id id, bool for_callers) {
      Node& node = nodes_[id];
      for_callers |= node.is_static;
      if (!node.varies || (for_callers && !node.varies_for_callers)) pending.push_back(id);
      node.varies = true;
      node.varies_for_callers |= for_callers;
    };
    for (Id id = 0; id < nodes_.size(); ++id) {
      if (nodes_[id].varies) reach(id, true);
    }
    while (!pending.empty()) {
      const Node& node = nodes_[pending.back()];
      pending.pop_back();
      for (const Id next : node.dependents) reach(next, node.varies_for_callers);
      for (const Id next : node.parameters) reach(next, false);
      if (!node.varies_for_callers) continue;
      for (const Id next : node.callers) reach(next, true);
    }
  }

  Rules rules_;
  std::vector<Node> nodes_;
  std::unordered_map<const Function*, Callee> callees_;
  const Callee* callee_ = nullptr;  ///< The function being visited.
  /// The node for each function variable's current contents.
  std::unordered_map<const Value*, Id> contents_;
  std::vector<Open> open_;
  Ids barriers_;
  SideTable<Variable, Id> statics_;
  SideTable<Value, bool> is_written_;  ///< Whether each pointer parameter is written through.
};

}  // namespace

Variation find_variation(const Module& module, Rules rules) {
  return Analysis(module, rules).findings(module);
}

}  // namespace lanework::passes
