#include "back/text/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "base/error.h"

namespace lanework::text {
namespace {

using ir::Op;

constexpr size_t kLongestSignature = 110;

/// Whether an assignment can be printed as `++` or `--`.
bool is_step(const Stmt& assignment) {
  const ir::Type* type = assignment.target->type;
  const Expr& amount = *assignment.value;
  return (assignment.op == Op::Add || assignment.op == Op::Sub) && amount.kind == Expr::Kind::Constant &&
         is_integer(amount.type->scalar) && amount.leaf->bits() == 1 &&
         (type->is(ir::Type::Kind::Pointer) ? type->element : type)->is_scalar();
}

}  // namespace

Survey::Survey(const Outline& outline) {
  const auto note = [&](const Expr& expr) {
    if (expr.kind == Expr::Kind::Global) is_used[expr.leaf->variable] = true;
    if (expr.kind == Expr::Kind::Operation) has_subgroup_operations |= is(expr.op, ir::kSubgroup);
    if (expr.kind != Expr::Kind::Input) return;
    std::string_view& name = inputs.try_emplace(expr.input, name_of(expr.input)).first->second;
    if (!expr.leaf->name.empty()) name = expr.leaf->name;
  };
  for (const Routine& routine : outline.routines) {
    walk(routine.body, [&](const Stmt& stmt) {
      for (const Expr* root : {stmt.target, stmt.value}) walk(root, note);
    });
  }
}

void Printer::statement(const Stmt& stmt) {
  if (stmt.kind == Stmt::Kind::If) return if_statement(stmt);
  if (stmt.kind == Stmt::Kind::For) return for_loop(stmt);
  stmt.blocks.empty() ? out_.line("{};", simple(stmt)) : construct(stmt);
}

void Printer::statements(const Block& block) {
  for (const Stmt* stmt : block) statement(*stmt);
}

void Printer::scoped(const Block& block) {
  const size_t scope = names_.mark();
  statements(block);
  names_.forget(scope);
}

void Printer::braced(std::string_view header, const Block& block) {
  out_.open(header);
  scoped(block);
  out_.close();
}

std::string Printer::simple(const Stmt& stmt) {
  switch (stmt.kind) {
    case Stmt::Kind::Declare: return declaration(stmt);
    case Stmt::Kind::Assign: return assignment(stmt);
    case Stmt::Kind::Evaluate: return evaluation(*stmt.value);
    case Stmt::Kind::Break: return "break";
    case Stmt::Kind::Continue: return "continue";
    case Stmt::Kind::Return: return stmt.value ? "return " + expressions().value(*stmt.value) : "return";
    default: internal_error("not a simple statement");
  }
}

std::string Printer::signature(const std::string& name, const std::vector<std::string>& parameters) {
  const std::string list = fmt::format("{}", fmt::join(parameters, ", "));
  return name.size() + list.size() > kLongestSignature
             ? fmt::format("{}(\n  {}\n)", name, fmt::join(parameters, ",\n  "))
             : fmt::format("{}({})", name, list);
}

std::string Printer::assignment(const Stmt& stmt) {
  const std::string symbol(stmt.op ? symbol_of(*stmt.op) : "");
  const std::string value = expressions().value(*stmt.value);
  const std::string target = expressions().place(*stmt.target);
  return is_step(stmt) ? target + symbol + symbol : fmt::format("{} {}= {}", target, symbol, value);
}

void Printer::if_statement(const Stmt& first) {
  out_.open("if " + condition(*first.value));
  for (const Stmt* stmt = &first;;) {
    scoped(stmt->blocks[0]);
    const Block& otherwise = stmt->blocks[1];
    if (otherwise.size() == 1 && otherwise[0]->kind == Stmt::Kind::If) {
      stmt = otherwise[0];
      out_.reopen("else if " + condition(*stmt->value));
      continue;
    }
    if (!otherwise.empty()) out_.reopen("else");
    scoped(otherwise);
    return out_.close();
  }
}

void Printer::for_loop(const Stmt& stmt) {
  if (!stmt.step) return braced("while " + condition(*stmt.value), stmt.blocks[0]);
  const size_t scope = names_.mark();
  const std::string start = stmt.start ? simple(*stmt.start) : "";
  const std::string test = expressions().value(*stmt.value);
  braced(fmt::format("for ({}; {}; {})", start, test, simple(*stmt.step)), stmt.blocks[0]);
  if (outline_.dialect.scopes_counters) names_.forget(scope);
}

}  // namespace lanework::text
