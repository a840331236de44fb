#include "front/wgsl/aliasing.h"

#include <map>
#include <unordered_map>

#include "base/fault.h"

namespace lanework::wgsl {
namespace {

using typed::Expr;
using typed::Symbol;

/// Access and write masks. In `check_globals` each bit is one module-scope variable; elsewhere only bit 0 is
/// used.
struct Uses {
  uint64_t any = 0;
  uint64_t writes = 0;

  void operator|=(Uses other) {
    any |= other.any;
    writes |= other.writes;
  }
  bool conflicts_with(Uses other) const { return ((any & other.writes) | (writes & other.any)) != 0; }
  Uses operator<<(size_t bit) const { return {any << bit, writes << bit}; }
};

class AliasAnalysis {
 public:
  explicit AliasAnalysis(const typed::Module& module)
      : module_(module), uses_(module.symbols.size()), callers_(module.functions.size()) {}

  void run() {
    for (Position position = 0; position < module_.functions.size(); ++position) {
      const typed::Function& function = module_.functions[position];
      positions_[&function] = position;
      for (const typed::MemoryAccess& access : function.accesses)
        note(position, *access.root, {1, access.writes});
      for (const Expr* call : function.calls) {
        callers_[callee_of(*call)].push_back(position);
        check_arguments(position, *call);
      }
    }
    std::vector<const Global*> batch;
    for (const ast::Decl* decl : module_.syntax.globals) {
      const auto found = globals_.find(decl);
      if (found != globals_.end() && !found->second.passed.empty()) batch.push_back(&found->second);
      if (batch.size() == 64 || (!batch.empty() && decl == module_.syntax.globals.back())) {
        check_globals(batch);
        batch.clear();
      }
    }
  }

 private:
  using Position = uint32_t;  ///< A function's index in the call graph's topological order, callees first.

  /// A pointer argument, and how the callee accesses memory through it.
  struct Argument {
    const Expr* call;
    const Expr* pointer;
    Uses uses;
  };

  struct Global {
    std::vector<std::pair<Position, Uses>> users;
    std::vector<Argument> passed;
  };

  Position callee_of(const Expr& call) const { return positions_.at(call.symbol->function); }

  void note(Position function, const Symbol& root, Uses uses) {
    if (root.decl->global) {
      globals_[root.decl].users.emplace_back(function, uses);
    } else {
      uses_[root.id()] |= uses;
    }
  }

  void check_arguments(Position caller, const Expr& call) {
    std::unordered_map<const Symbol*, Argument> earlier;  // The first accessed argument for each root.
    for (size_t i = 0; i < call.operands.size(); ++i) {
      const Argument argument{&call, call.operands[i], uses_[call.symbol->function->parameters[i]->id()]};
      if (!argument.uses.any) continue;
      const Symbol& root = root_of(*argument.pointer);
      note(caller, root, argument.uses);
      if (root.decl->global) globals_[root.decl].passed.push_back(argument);
      const auto [other, is_first] = earlier.emplace(&root, argument);
      if (!is_first && argument.uses.conflicts_with(other->second.uses)) {
        throw Fault(argument.pointer->span, "'{}' is given two pointers into '{}', and writes through one",
                    call.symbol->decl->name, root.decl->name)
            .label(other->second.pointer->span, "the other is here");
      }
    }
  }

  /// Propagates the accesses to up to 64 globals up the call graph, and checks them against the pointer
  /// arguments that point into those globals. Batching, with one bit per variable, keeps memory linear in the
  /// size of the source.
  void check_globals(const std::vector<const Global*>& batch) {
    std::map<Position, Uses> by_name;  // Also the worklist: the loop below inserts callers, which sort later.
    Position last_callee = 0;
    for (size_t bit = 0; bit < batch.size(); ++bit) {
      for (const auto& [function, uses] : batch[bit]->users) by_name[function] |= uses << bit;
      for (const Argument& argument : batch[bit]->passed)
        last_callee = std::max(last_callee, callee_of(*argument.call));
    }
    for (const auto& [function, uses] : by_name) {
      for (const Position caller : callers_[function]) {
        if (caller > last_callee) break;
        by_name[caller] |= uses;
      }
    }
    for (size_t bit = 0; bit < batch.size(); ++bit) {
      for (const Argument& argument : batch[bit]->passed) {
        const Symbol& callee = *argument.call->symbol;
        if (!(argument.uses << bit).conflicts_with(by_name[callee_of(*argument.call)])) continue;
        throw Fault(argument.pointer->span,
                    "'{}' reaches '{}' both through this pointer and by name, and writes to it",
                    callee.decl->name, root_of(*argument.pointer).decl->name)
            .label(callee.decl->span, "it is declared here");
      }
    }
  }

  const typed::Module& module_;
  std::vector<Uses> uses_;  ///< Accesses through each pointer parameter, by declaration id.
  std::unordered_map<const typed::Function*, Position> positions_;
  std::vector<std::vector<Position>> callers_;  ///< The callers of each function, in ascending order.
  std::unordered_map<const ast::Decl*, Global> globals_;
};

}  // namespace

void check_aliasing(const typed::Module& module) { AliasAnalysis(module).run(); }

}  // namespace lanework::wgsl
