#include "front/wgsl/uniformity.h"

#include <tuple>
#include <utility>

#include "base/fault.h"
#include "front/wgsl/flow_graph.h"

namespace lanework::wgsl {
namespace {

using enum typed::Behavior;
using ir::Op;
using typed::Clause;
using typed::Expr;
using typed::Stmt;
using typed::Symbol;
using Node = FlowGraph::Node;
using Role = FlowGraph::Role;
/// The uniformity scope: the set of invocations across which a value must be the same.
using Scope = typed::BuiltinValue::Uniform;

// The first nodes of a function's graph are its inputs: the control flow at the call site, then two nodes per
// parameter. These are its value and, for a pointer to the function address space, the pointee's contents.
constexpr Node kEntryFlow = 0;
constexpr Node value_input(size_t parameter) { return 1 + 2 * parameter; }
constexpr Node contents_input(size_t parameter) { return 2 + 2 * parameter; }

/// The dependencies of a function's output: its return value, or the final contents of a pointer parameter.
struct Sources {
  bool varies = false;
  std::vector<Node> inputs;
};

struct Summary {
  /// For each input, the built-in call that requires it to be uniform, or null. The most severe call wins.
  std::vector<const Expr*> needed_by;
  Sources result;
  std::vector<Sources> contents;  ///< Indexed by parameter.
};

using Summaries = std::unordered_map<const typed::Function*, Summary>;

bool points_to_function_memory(const Type* type) {
  return type->is(Type::Kind::Pointer) && type->space == ir::Space::Function;
}

bool gives_one_value_to_a_subgroup(Op op) {
  constexpr Op kOps[] = {Op::SubgroupAdd,    Op::SubgroupMul,       Op::SubgroupMin,
                         Op::SubgroupMax,    Op::SubgroupAnd,       Op::SubgroupOr,
                         Op::SubgroupXor,    Op::SubgroupAll,       Op::SubgroupAny,
                         Op::SubgroupBallot, Op::SubgroupBroadcast, Op::SubgroupBroadcastFirst};
  return std::ranges::count(kOps, op) != 0;
}

/// Which argument of a builtin must be uniform, if any.
std::optional<size_t> uniform_argument(const Builtin& builtin) {
  if (builtin.op == Op::UniformLoad) return 0;
  if (builtin.op == Op::SubgroupShuffleUp || builtin.op == Op::SubgroupShuffleDown ||
      builtin.op == Op::SubgroupShuffleXor)
    return 1;
  return std::nullopt;
}

std::string_view explain(Role role) {
  switch (role) {
    case Role::Condition: return "control flow depends on this";
    case Role::Input: return "this input differs between invocations";
    case Role::Memory: return "this memory is writable, so its value may differ between invocations";
    case Role::Result: return "the result of this call may differ between invocations";
    default: return "what the call writes here may differ between invocations";
  }
}

class FunctionAnalysis {
 public:
  FunctionAnalysis(typed::Module& module, const typed::Function& function, Scope scope,
                   const Summaries& callees)
      : module_(module), function_(function), scope_(scope), callees_(callees) {}

  Summary run() {
    const size_t count = function_.parameters.size();
    while (graph_.size() < value_input(count)) graph_.add();
    for (size_t i = 0; i < count; ++i) parameter(i);
    result_ = graph_.add();
    block(function_.body);
    if (function_.body.behaviors & kNext) leave();

    Summary summary{.needed_by = check_requirements(),
                    .result = sources_of(result_),
                    .contents = std::vector<Sources>(count)};
    for (const auto& [index, node] : outputs_) summary.contents[index] = sources_of(node);
    return summary;
  }

 private:
  /// A node that must be uniform.
  struct Requirement {
    Node node;
    const Expr* call;      ///< The call site in this function.
    const Expr* argument;  ///< Null if the requirement is on control flow.
    const Expr* cause;     ///< The built-in call responsible: `call` itself, or one in a callee.
  };

  void parameter(size_t index) {
    const Symbol& symbol = *function_.parameters[index];
    const auto is_uniform = [&](const typed::BuiltinValue* input) {
      // The fragments of one draw may be in subgroups of different sizes.
      return input && input->uniform >= scope_ &&
             (function_.stage == typed::Stage::Compute || scope_ == Scope::Subgroup);
    };
    const bool varies = function_.stage && !std::ranges::all_of(function_.inputs[index], is_uniform);
    values_[symbol.id()] = varies ? graph_.add({}, Role::Input, symbol.decl->span) : value_input(index);
    if (points_to_function_memory(symbol.type)) {
      variables_.write(symbol.id(), contents_input(index));
      outputs_.emplace_back(index, graph_.add());
    }
  }

  // Checking requirements and summarising the function.

  bool is_input(Node node) const { return node < value_input(function_.parameters.size()); }

  std::vector<const Expr*> check_requirements() {
    std::vector<const Expr*> needed_by(value_input(function_.parameters.size()));
    std::ranges::sort(requirements_, {}, [](const Requirement& requirement) {
      return std::tuple(*requirement.cause->severity, requirement.call->span.begin,
                        requirement.argument != nullptr);
    });
    for (const Requirement& requirement : requirements_) {
      bool reported = false;
      for (const Node node : graph_.reach(requirement.node)) {
        if (is_input(node)) needed_by[node] = requirement.cause;
        if (graph_.varies(node) && !std::exchange(reported, true)) report(requirement, node);
      }
    }
    return needed_by;
  }

  void report(const Requirement& requirement, Node source) {
    const auto& [node, call, argument, cause] = requirement;
    const std::string_view builtin = cause->builtin->name;
    const std::string_view callee = call == cause ? builtin : call->symbol->decl->name;
    Fault fault = argument ? Fault(argument->span, "this argument of '{}' must be uniform", callee)
                           : Fault(call->span, "'{}' must be called in uniform control flow", callee);
    if (call != cause) fault.label(cause->span, "because it reaches this call of '{}'", builtin);

    Node condition = FlowGraph::kNone;  // The condition nearest to the call.
    for (Node step = source; step != FlowGraph::kNone; step = graph_.came_from(step)) {
      if (graph_.role(step) == Role::Condition) condition = step;
    }
    for (const Node step : {condition, source}) {
      if (step != FlowGraph::kNone) fault.label(graph_.span(step), "{}", explain(graph_.role(step)));
    }
    if (!cause->builtin->synchronizes()) {
      fault.note("'diagnostic(off, {}_uniformity);' allows this",
                 scope_ == Scope::Subgroup ? "subgroup" : "derivative");
    }
    if (cause->severity == Severity::Error) throw std::move(fault);
    module_.warn(std::move(fault.diagnostic), *cause->severity);
  }

  Sources sources_of(Node output) {
    Sources sources;
    graph_.forget();
    for (const Node node : graph_.reach(output)) {
      sources.varies = sources.varies || graph_.varies(node);
      if (is_input(node)) sources.inputs.push_back(node);
    }
    return sources;
  }

  // Expressions. Every node depends on the control flow. The node of a reference or pointer is its address.

  /// Returns a node that depends on `a` and `b`. Both must already depend on the control flow.
  Node both(Node a, Node b) { return a == b || b == flow_ ? a : a == flow_ ? b : graph_.add({a, b}); }
  Node varying(Role role, Span span) { return graph_.add({flow_}, role, span); }
  Node condition(Node value, Span span) {
    return value == flow_ ? value : graph_.add({value}, Role::Condition, span);
  }

  Node value(const Expr& root) {
    return fold_operators(
        root, [&](const Expr& expr) { return operand(expr); },
        [&](const Expr& expr, Node first) {
          if (expr.kind == Expr::Kind::Operation) return all(expr.operands.subspan(1), first);
          const Node outer = std::exchange(flow_, condition(first, expr.operands[0]->span));
          const Node right = value(*expr.operands[1]);
          flow_ = outer;
          return right;
        });
  }

  Node all(List<const Expr*> operands, Node node) {
    for (const Expr* expr : operands) node = both(node, value(*expr));
    return node;
  }

  Node operand(const Expr& expr) {
    switch (expr.kind) {
      case Expr::Kind::Name:
        return expr.symbol->is_variable() ? flow_ : graph_.add({flow_, values_.at(expr.symbol->id())});
      case Expr::Kind::Target: return target_;
      case Expr::Kind::Load: return contents(*expr.operands[0], value(*expr.operands[0]));
      case Expr::Kind::Call: return call(expr);
      case Expr::Kind::Builtin: return builtin(expr);
      default: return all(expr.operands, flow_);
    }
  }

  Node contents(const Expr& view, Node address) {
    if (view.type->space == ir::Space::Function)
      return graph_.add({address, variables_.read(root_of(view).id())});
    return view.type->access == ir::AccessMode::Read ? address : varying(Role::Memory, view.span);
  }

  void assign(const Expr& view, Node address, Node stored, bool whole) {
    if (view.type->space != ir::Space::Function) return;
    const Variables::Id variable = root_of(view).id();
    variables_.write(variable,
                     graph_.add({address, stored, whole ? FlowGraph::kNone : variables_.read(variable)}));
  }

  Node call(const Expr& expr) {
    const Summary& callee = callees_.at(expr.symbol->function);
    std::vector<Node> inputs(value_input(expr.operands.size()), flow_);
    for (size_t i = 0; i < expr.operands.size(); ++i) inputs[value_input(i)] = value(*expr.operands[i]);
    for (size_t i = 0; i < expr.operands.size(); ++i) {
      if (points_to_function_memory(expr.operands[i]->type))
        inputs[contents_input(i)] = contents(*expr.operands[i], inputs[value_input(i)]);
    }
    for (Node input = kEntryFlow; input < inputs.size(); ++input) {
      const Expr* argument = input == kEntryFlow ? nullptr : expr.operands[(input - 1) / 2];
      if (const Expr* cause = callee.needed_by[input])
        requirements_.push_back({inputs[input], &expr, argument, cause});
    }

    const auto output = [&](const Sources& sources, Role role, Span span) {
      const Node node = graph_.add({flow_}, sources.varies ? role : Role::Plain, span);
      for (const Node input : sources.inputs) graph_.depend(node, inputs[input]);
      return node;
    };
    const Node first_output = graph_.size();
    for (size_t i = 0; i < expr.operands.size(); ++i) {
      const Expr& pointer = *expr.operands[i];
      if (!points_to_function_memory(pointer.type)) continue;
      // If two arguments point into one variable, the second must not overwrite the dependencies of the
      // first.
      const bool whole = !is_partial(pointer) && variables_.read(root_of(pointer).id()) < first_output;
      assign(pointer, inputs[value_input(i)], output(callee.contents[i], Role::Written, pointer.span), whole);
    }
    return output(callee.result, Role::Result, expr.span);
  }

  Node builtin(const Expr& expr) {
    const Builtin& builtin = *expr.builtin;
    const bool on_subgroup = builtin.is(ir::kSubgroup);
    const bool required = expr.severity && on_subgroup == (scope_ == Scope::Subgroup);
    if (required) requirements_.push_back({flow_, &expr, nullptr, &expr});
    Node arguments = flow_;
    for (size_t i = 0; i < expr.operands.size(); ++i) {
      const Node argument = value(*expr.operands[i]);
      if (required && uniform_argument(builtin) == i)
        requirements_.push_back({argument, &expr, expr.operands[i], &expr});
      arguments = both(arguments, argument);
    }

    if (on_subgroup && scope_ == Scope::Subgroup && gives_one_value_to_a_subgroup(*builtin.op)) return flow_;
    const bool reads_writable_texture =
        builtin.name == "textureLoad" && texture_of(expr.operands[0]->type)->access != ir::AccessMode::Read;
    const bool varies =
        on_subgroup || builtin.takes_derivatives || builtin.is(ir::kAtomic) || reads_writable_texture;
    return varies ? varying(Role::Result, expr.span) : arguments;
  }

  // Statements. Each sets `flow_` to the control flow that follows it.

  void block(const typed::Block& body) {
    for (const Stmt* stmt : body.statements) statement(*stmt);
  }

  void statement(const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::Let: {
        const Node named = value(*stmt.value);
        values_[stmt.symbol->id()] = named;
        return;
      }
      case Stmt::Kind::Var:
        return variables_.write(stmt.symbol->id(), graph_.add({stmt.value ? value(*stmt.value) : flow_}));
      case Stmt::Kind::Store: return store(stmt);
      case Stmt::Kind::Evaluate: value(*stmt.value); return;
      case Stmt::Kind::Block: return block(stmt.clauses[0].body);
      case Stmt::Kind::If: return if_statement(stmt);
      case Stmt::Kind::Switch: return switch_statement(stmt);
      case Stmt::Kind::Loop: return loop(stmt);
      case Stmt::Kind::Break: return variables_.arrive(*break_target_);
      case Stmt::Kind::Continue: return variables_.arrive(*continue_target_);
      case Stmt::Kind::Return:
        if (stmt.value) graph_.depend(result_, value(*stmt.value));
        return leave();
    }
  }

  void leave() {
    for (const auto& [index, node] : outputs_)
      graph_.depend(node, variables_.read(function_.parameters[index]->id()));
  }

  void store(const Stmt& stmt) {
    const Expr& target = *stmt.target;
    const Expr& reference = target.is_reference ? target : *target.operands[0];
    const bool every_component = target.is_reference || target.type == reference.type->element;
    target_ = value(reference);
    assign(reference, target_, value(*stmt.value), every_component && !is_partial(reference));
  }

  /// Analyses one arm of an `if` or `switch`, and returns the control flow at its end.
  Node arm(const typed::Block& body, Variables::Join& join) {
    const Node start = flow_;
    const size_t mark = variables_.mark();
    block(body);
    if (body.behaviors & kNext) variables_.arrive(join);
    variables_.rewind(mark);
    return std::exchange(flow_, start);
  }

  /// Treats `else if` as an `if` nested in an `else`. Control flow reconverges after each `if`, unless a
  /// `break`, `continue` or `return` can leave it.
  void if_statement(const Stmt& stmt) {
    Variables::Join join = variables_.open();
    std::vector<std::pair<Node, Node>> flows;  // Before the condition, and at the end of the arm.
    for (const Clause& clause : stmt.clauses) {
      const Node before = flow_;
      if (clause.condition) flow_ = condition(value(*clause.condition), clause.condition->span);
      flows.emplace_back(before, arm(clause.body, join));
    }
    variables_.resume(join);
    flow_ = flows.back().second;
    uint8_t behaviors = stmt.clauses.back().body.behaviors;
    for (size_t i = flows.size() - 1; i-- > 0;) {
      behaviors |= stmt.clauses[i].body.behaviors;
      flow_ = behaviors == kNext ? flows[i].first : graph_.add({flows[i].second, flow_});
    }
  }

  void switch_statement(const Stmt& stmt) {
    const Node before = std::exchange(flow_, condition(value(*stmt.value), stmt.value->span));
    const Node after = graph_.add();
    Variables::Join join = variables_.open();
    Variables::Join* outer = std::exchange(break_target_, &join);
    for (const Clause& clause : stmt.clauses) graph_.depend(after, arm(clause.body, join));
    break_target_ = outer;
    variables_.resume(join);
    flow_ = stmt.behaviors == kNext ? before : after;
  }

  void loop(const Stmt& stmt) {
    const typed::Block& body = stmt.clauses[0].body;
    const bool repeats = (body.behaviors & (kNext | kContinue)) != 0;
    const Node before = flow_;
    const Node start = flow_ = graph_.add({before});
    variables_.enter_loop();
    Variables::Join exit = variables_.open(), next = variables_.open();
    Variables::Join* outer_break = std::exchange(break_target_, &exit);
    Variables::Join* outer_continue = std::exchange(continue_target_, &next);
    block(body);
    if (body.behaviors & kContinue) {
      if (body.behaviors & kNext) variables_.arrive(next);
      variables_.resume(next);
    }
    if (repeats) {
      block(stmt.clauses[1].body);
      graph_.depend(start, flow_);
    }
    variables_.leave_loop(exit, repeats);
    break_target_ = outer_break;
    continue_target_ = outer_continue;
    if (!(body.behaviors & kReturn)) flow_ = before;
  }

  typed::Module& module_;
  const typed::Function& function_;
  Scope scope_;
  const Summaries& callees_;

  FlowGraph graph_;
  Variables variables_{graph_};
  std::unordered_map<uint32_t, Node> values_;  ///< Nodes of parameters and `let`s, by declaration id.
  Node result_ = FlowGraph::kNone;
  std::vector<std::pair<size_t, Node>> outputs_;  ///< The final contents of each pointer parameter.
  std::vector<Requirement> requirements_;

  Node flow_ = kEntryFlow;
  Node target_ = FlowGraph::kNone;  ///< The address that the current assignment stores to.
  Variables::Join* break_target_ = nullptr;
  Variables::Join* continue_target_ = nullptr;
};

void check_scope(typed::Module& module, Scope scope) {
  Summaries summaries;
  for (const typed::Function& function : module.functions) {
    summaries.emplace(&function, FunctionAnalysis(module, function, scope, summaries).run());
  }
}

}  // namespace

void check_uniformity(typed::Module& module) {
  if (module.has_workgroup_collectives) check_scope(module, Scope::Workgroup);
  if (module.has_subgroup_collectives) check_scope(module, Scope::Subgroup);
}

}  // namespace lanework::wgsl
