#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <unordered_map>

#include "passes/rewrite.h"
#include "passes/text/passes.h"

namespace lanework::passes {
namespace {

using namespace ir;

/// The part of an argument that a specialised function has built in: its root and the form of its access
/// chain.
struct Shape {
  struct Step {
    const Type* passed_index = nullptr;
    Bits member = 0;  ///< The struct member, if `passed_index` is null.

    auto operator<=>(const Step&) const = default;
  };

  Variable* variable = nullptr;
  const Type* passed_root = nullptr;  ///< The type of the root parameter, if `variable` is null.
  std::vector<Step> steps{};

  auto operator<=>(const Shape&) const = default;
};

/// Returns an argument's Shape, and appends to `passed` the values that the call passes in its place.
Shape take_apart(Value* argument, MayBePassed may_be_passed, Values& passed) {
  Path path = path_of(argument);
  if (!argument->type->is(Type::Kind::Pointer) || may_be_passed(path)) path = {argument};
  const bool is_fixed = path.root->variable && !may_be_passed(path);
  Shape shape{is_fixed ? path.root->variable : nullptr, is_fixed ? nullptr : path.root->type};
  if (!is_fixed) passed.push_back(path.root);
  for (const Inst* step : path.steps) {
    Value* index = step->operands[1];
    const bool is_member = step->operands[0]->type->element->is(Type::Kind::Struct);
    shape.steps.push_back(is_member ? Shape::Step{.member = index->bits()} : Shape::Step{index->type});
    if (!is_member) passed.push_back(index);
  }
  return shape;
}

class Specializer {
 public:
  Specializer(Module& module, MayBePassed may_be_passed) : module_(module), may_be_passed_(may_be_passed) {}

  /// Visits callers before callees, so that all of a function's specialisations are known when it is reached.
  void run() {
    const std::vector<Function*> originals = module_.functions;
    std::vector<Function*> done{originals.back()};
    redirect_calls(*originals.back());
    const uint32_t before = module_.inst_count();
    for (auto original = originals.rbegin() + 1; original != originals.rend(); ++original) {
      for (const Version& version : wanted_[*original]) {
        fill(*version.function, **original, *version.shapes);
        redirect_calls(*done.emplace_back(version.function));
        module_.functions.assign({originals.back()});
        check_size(module_, module_.inst_count() - before);
      }
    }
    module_.functions.assign(done.rbegin(), done.rend());
  }

 private:
  struct Version {
    Function* function;
    const std::vector<Shape>* shapes;
  };

  void redirect_calls(const Function& caller) {
    walk(caller.body, [&](Inst& inst) {
      if (!inst.callee) return;
      std::vector<Shape> shapes;
      for (Value* argument : std::exchange(inst.operands, {}))
        shapes.push_back(take_apart(argument, may_be_passed_, inst.operands));
      const auto [entry, is_new] = versions_.try_emplace({inst.callee, std::move(shapes)});
      if (is_new) {
        entry->second = module_.add_function(inst.callee->name, inst.callee->result, inst.callee->span);
        wanted_[inst.callee].push_back({entry->second, &entry->first.second});
      }
      inst.callee = entry->second;
    });
  }

  void fill(Function& version, const Function& original, const std::vector<Shape>& shapes) {
    Builder builder(module_, version.body);
    for (size_t i = 0; i < shapes.size(); ++i) {
      const Value* parameter = original.body.parameters[i];
      const auto passed = [&](const Type* type, std::string_view name) {
        Value* value = module_.add_parameter(version.body, type);
        value->name = name;
        return value;
      };
      const Shape& shape = shapes[i];
      Value* value = shape.variable ? shape.variable->pointer : passed(shape.passed_root, parameter->name);
      for (const Shape::Step& step : shape.steps) {
        value = builder.access(
            value, step.passed_index
                       ? passed(step.passed_index, module_.keep(std::string(parameter->name) + "_index"))
                       : builder.u32(step.member));
      }
      cloner_.values.set(parameter, value);
    }
    for (const Inst* inst : original.body.insts) cloner_.copy(*inst, version.body);
  }

  Module& module_;
  MayBePassed may_be_passed_;
  Cloner cloner_{module_};
  std::map<std::pair<const Function*, std::vector<Shape>>, Function*> versions_;
  std::unordered_map<const Function*, std::vector<Version>> wanted_;  ///< In the order of their first calls.
};

/// If the value points into shared, writable memory, returns its root variable or parameter; otherwise null.
const Value* shared_root_of(Value* value) {
  if (!value->type->is(Type::Kind::Pointer) || value->type->access == AccessMode::Read) return nullptr;
  const Path path = path_of(value);
  return is_unshared(path) ? nullptr : path.root;
}

/// Marks the roots of shared pointers that are passed as arguments. Only those can alias, and tracking no
/// others keeps the analysis cheap.
SideTable<Value, bool> find_passed_roots(const Module& module) {
  SideTable<Value, bool> is_passed;
  for (const Function* function : module.functions) {
    walk(function->body, [&](const Inst& inst) {
      if (!inst.callee) return;
      for (Value* argument : inst.operands) {
        if (const Value* root = shared_root_of(argument)) is_passed[root] = true;
      }
    });
  }
  return is_passed;
}

bool has_aliases(const Module& module) {
  const SideTable<Value, bool> is_passed = find_passed_roots(module);
  // The passed variables that each function or its callees refer to directly.
  std::unordered_map<const Function*, std::set<const Value*>> named;
  bool found = false;
  for (const Function* function : module.functions) {
    std::set<const Value*>& own = named[function];
    walk(function->body, [&](const Inst& inst) {
      std::set<const Value*> reached = inst.callee ? named[inst.callee] : std::set<const Value*>();
      for (Value* operand : inst.operands) {
        if (const Value* root = shared_root_of(operand); root && is_passed[root])
          found |= !reached.insert(root).second;
      }
      std::ranges::copy_if(reached, std::inserter(own, own.end()), &Value::variable);
    });
  }
  return found;
}

}  // namespace

bool is_unshared(const Path& pointer) {
  return pointer.root->type->space != Space::Storage && pointer.root->type->space != Space::Workgroup;
}

void separate_aliases(Module& module) {
  if (has_aliases(module)) specialize_functions(module, is_unshared);
}

void specialize_functions(Module& module, MayBePassed may_be_passed) {
  Specializer(module, may_be_passed).run();
}

}  // namespace lanework::passes
