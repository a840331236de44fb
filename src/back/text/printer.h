#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "back/text/code_writer.h"
#include "back/text/expressions.h"

namespace lanework::text {

/// The variables, inputs and features that an outline's routines use.
struct Survey {
  ir::SideTable<ir::Variable, bool> is_used;
  std::map<ir::Input, std::string_view> inputs;  ///< With a name for each.
  bool has_subgroup_operations = false;

  explicit Survey(const Outline& outline);
};

/// Walks an outline's statements, and prints those whose syntax WGSL and HLSL share.
class Printer {
 public:
  virtual ~Printer() = default;

 protected:
  Printer(ir::Module& module, Dialect dialect, Vocabulary vocabulary)
      : module_(module),
        outline_(module, dialect),
        survey_(outline_),
        names_(module, std::move(vocabulary)) {}

  virtual Expressions& expressions() = 0;
  /// Prints the condition that follows `if` or `while`.
  virtual std::string condition(const Expr& expr) = 0;
  /// Print a Declare and an Evaluate, without the semicolon.
  virtual std::string declaration(const Stmt& stmt) = 0;
  virtual std::string evaluation(const Expr& expr) { return expressions().value(expr); }
  /// Prints a Switch, a Once or a Loop.
  virtual void construct(const Stmt& stmt) = 0;

  void statement(const Stmt& stmt);
  void statements(const Block& block);
  /// Prints statements in a new name scope.
  void scoped(const Block& block);
  void braced(std::string_view header, const Block& block);
  /// Prints a statement that has no blocks, without the semicolon.
  std::string simple(const Stmt& stmt);
  /// `name(parameters)`, on several lines if it is long.
  static std::string signature(const std::string& name, const std::vector<std::string>& parameters);

  const ir::Module& module_;
  const Outline outline_;
  const Survey survey_;
  Names names_;
  CodeWriter out_;

 private:
  std::string assignment(const Stmt& stmt);
  void if_statement(const Stmt& first);
  void for_loop(const Stmt& stmt);
};

}  // namespace lanework::text
