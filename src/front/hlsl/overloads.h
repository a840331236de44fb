// Overload resolution among the functions that a source declares.
#pragma once

#include <memory>
#include <vector>

#include "front/hlsl/scope.h"

namespace lanework::hlsl {

/// The functions and templates that a call can see.
struct Overloads {
  std::vector<const Function*> functions;
  std::vector<Template*> templates;
  std::shared_ptr<const Fault> refusal;  ///< Why one is left out, if any is.

  /// Adds those of a symbol whose declarations have ids below `visible_before`. Ignores any other kind of
  /// symbol, and null.
  void add(const Symbol* symbol, uint32_t visible_before = UINT32_MAX);
  bool empty() const { return functions.empty() && templates.empty() && !refusal; }
  bool has_method() const;
  /// Whether any has an `out` or `inout` parameter at a position.
  bool writes(size_t position) const;
};

struct Candidate {
  const Function* function = nullptr;
  /// For a template's, the `weight_of` the arguments that were deduced. The lower wins a tie.
  double generality = -1;
};

using Candidates = std::vector<Candidate>;

struct Choice {
  Candidates best;
  uint64_t cost = UINT64_MAX;  ///< It is 0 for an exact match.
};

Choice choose(const Candidates& candidates, const Operands& arguments);

// The errors for a call that no candidate fits, for one that several fit, and for its number of arguments.
Fault mismatch(const ast::Expr& call, const Candidates& candidates, const Operands& arguments);
Fault ambiguity(const ast::Expr& call, const Candidates& candidates, const Operands& arguments);
Fault wrong_count(const ast::Expr& call, size_t given, size_t least, size_t most);

}  // namespace lanework::hlsl
