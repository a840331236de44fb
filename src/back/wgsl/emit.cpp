#include "back/wgsl/emit.h"

#include <fmt/format.h>

#include <map>

#include "back/wgsl/expressions.h"
#include "base/error.h"

namespace lanework::wgsl::back {
namespace {

using ir::Op;
using text::Block;
using text::Expr;
using text::Stmt;

constexpr size_t kLongestSignature = 110;

/// What the routines mention.
struct Survey {
  ir::SideTable<ir::Variable, bool> is_used;
  std::map<ir::Input, std::string_view> inputs;  ///< With a name for each.
  bool has_subgroup_operations = false;

  explicit Survey(const text::Outline& outline) {
    for (const text::Routine& routine : outline.routines) {
      walk(routine.body, [&](const Stmt& stmt) {
        for (const Expr* root : {stmt.target, stmt.value}) walk(root, [&](const Expr& expr) { note(expr); });
      });
    }
  }

  void note(const Expr& expr) {
    if (expr.kind == Expr::Kind::Global) is_used[expr.leaf->variable] = true;
    if (expr.kind == Expr::Kind::Operation) has_subgroup_operations |= is(expr.op, ir::kSubgroup);
    if (expr.kind != Expr::Kind::Input) return;
    std::string_view& name = inputs.try_emplace(expr.input, name_of(expr.input)).first->second;
    if (!expr.leaf->name.empty()) name = expr.leaf->name;
  }

  bool uses_subgroups() const {
    return has_subgroup_operations || inputs.lower_bound(ir::Input::SubgroupInvocationId) != inputs.end();
  }
};

bool is_one(const Expr& expr) {
  return expr.kind == Expr::Kind::Constant && expr.type->is_scalar() && is_integer(expr.type->scalar) &&
         expr.leaf->bits() == 1;
}

class Printer {
 public:
  explicit Printer(ir::Module& module)
      : module_(module), outline_(module), survey_(outline_), names_(module) {}

  std::string run() {
    for (const ir::Variable* variable : module_.variables) {
      if (variable->is_buffer() || survey_.is_used[variable]) global(*variable);
    }
    for (const text::Routine& routine : outline_.routines) function(routine);
    return directives() + declarations_.text() + out_.text();
  }

 private:
  std::string directives() const {
    std::string lines;
    if (declarations_.uses_f16()) lines += "enable f16;\n";
    if (survey_.uses_subgroups()) lines += "enable subgroups;\n";
    // The IR gives them a meaning under any control flow.
    if (survey_.has_subgroup_operations) lines += "diagnostic(off, subgroup_uniformity);\n";
    return lines.empty() ? lines : lines + "\n";
  }

  void global(const ir::Variable& variable) {
    const bool has_initializer = variable.initializer.type() && !variable.initializer.is_zero();
    out_.line(
        "{}var<{}{}> {}: {}{};",
        variable.is_buffer() ? fmt::format("@group({}) @binding({}) ", variable.group, variable.binding) : "",
        name_of(variable.space),
        variable.space != ir::Space::Storage ? ""
        : variable.writable                  ? ", read_write"
                                             : ", read",
        names_.of(&variable), declarations_.type(variable.type),
        has_initializer ? " = " + declarations_.constant(variable.initializer) : "");
  }

  void function(const text::Routine& routine) {
    const bool is_entry = routine.function == &module_.entry();
    const size_t scope = names_.mark();
    std::vector<std::string> parameters;
    for (const text::Local* parameter : routine.parameters) {
      const std::string type = declarations_.type(parameter->type);
      parameters.push_back(fmt::format("{}: {}", names_.declare(parameter), type));
    }
    if (!out_.text().empty()) out_.line("");
    if (is_entry) begin_entry_point(parameters);

    const ir::Type* result = routine.function->result;
    std::string list = fmt::format("{}", fmt::join(parameters, ", "));
    const std::string& name = names_.of(routine.function);
    if (name.size() + list.size() > kLongestSignature)
      list = fmt::format("\n  {},\n", fmt::join(parameters, ",\n  "));
    out_.open(fmt::format("fn {}({}){}", name, list, result ? " -> " + declarations_.type(result) : ""));
    // A pipeline's layout has only the bindings that are mentioned.
    for (const ir::Variable* buffer : module_.buffers()) {
      if (is_entry && !survey_.is_used[buffer]) out_.line("_ = &{};", names_.of(buffer));
    }
    statements(routine.body);
    out_.close();
    names_.forget(scope);
  }

  void begin_entry_point(std::vector<std::string>& parameters) {
    std::vector<uint32_t> size(module_.workgroup_size.begin(), module_.workgroup_size.end());
    while (size.size() > 1 && size.back() == 1) size.pop_back();
    out_.line("@compute @workgroup_size({})", fmt::join(size, ", "));
    for (const auto& [input, hint] : survey_.inputs) {
      parameters.push_back(fmt::format("@builtin({}) {}: {}", name_of(input), names_.declare(input, hint),
                                       declarations_.type(type_of(input))));
    }
  }

  void statements(const Block& block) {
    for (const Stmt* stmt : block) statement(*stmt);
  }

  void scoped(const Block& block) {
    const size_t scope = names_.mark();
    statements(block);
    names_.forget(scope);
  }

  void braced(std::string_view header, const Block& block) {
    out_.open(header);
    scoped(block);
    out_.close();
  }

  void statement(const Stmt& stmt) {
    switch (stmt.kind) {
      case Stmt::Kind::If: return if_statement(stmt);
      case Stmt::Kind::Switch:
      case Stmt::Kind::Once: return switch_statement(stmt);
      case Stmt::Kind::Loop: return loop(stmt);
      case Stmt::Kind::For: return for_loop(stmt);
      default: return out_.line("{};", simple(stmt));
    }
  }

  std::string simple(const Stmt& stmt) {
    const std::string value = stmt.value ? expressions_.value(*stmt.value) : "";
    switch (stmt.kind) {
      case Stmt::Kind::Declare: {
        const std::string rest = stmt.value ? " = " + value : ": " + declarations_.type(stmt.local->type);
        const bool is_value = stmt.local->kind == text::Local::Kind::Value;
        return fmt::format("{} {}{}", is_value ? "let" : "var", names_.declare(stmt.local), rest);
      }
      case Stmt::Kind::Assign: {
        const std::string symbol(stmt.op ? symbol_of(*stmt.op) : "");
        const std::string target = expressions_.place(*stmt.target);
        return is_step(stmt) ? target + symbol + symbol : fmt::format("{} {}= {}", target, symbol, value);
      }
      case Stmt::Kind::Evaluate: {
        const bool must_be_used = stmt.value->op == Op::UniformLoad || stmt.value->op == Op::AtomicLoad;
        return must_be_used ? "_ = " + value : value;
      }
      case Stmt::Kind::Break: return "break";
      case Stmt::Kind::Continue: return "continue";
      case Stmt::Kind::Return: return stmt.value ? "return " + value : "return";
      default: internal_error("not a simple statement");
    }
  }

  /// Whether `++` or `--` says it.
  static bool is_step(const Stmt& assignment) {
    const ir::Type* type = assignment.target->type;
    return (assignment.op == Op::Add || assignment.op == Op::Sub) && is_one(*assignment.value) &&
           (type->is(ir::Type::Kind::Pointer) ? type->element : type)->is_scalar();
  }

  void if_statement(const Stmt& first) {
    out_.open("if " + expressions_.value(*first.value));
    for (const Stmt* stmt = &first;;) {
      scoped(stmt->blocks[0]);
      const Block& otherwise = stmt->blocks[1];
      if (otherwise.size() == 1 && otherwise[0]->kind == Stmt::Kind::If) {
        stmt = otherwise[0];
        out_.reopen("else if " + expressions_.value(*stmt->value));
        continue;
      }
      if (!otherwise.empty()) out_.reopen("else");
      scoped(otherwise);
      return out_.close();
    }
  }

  /// A Once is a switch too, since a `continue` passes through that.
  void switch_statement(const Stmt& stmt) {
    out_.open("switch " + (stmt.value ? expressions_.value(*stmt.value) : "0"));
    for (size_t i = 0; i + 1 < stmt.blocks.size(); ++i) {
      std::vector<std::string> selectors;
      for (const uint32_t bits : (*stmt.cases)[i])
        selectors.push_back(literal(stmt.value->type->scalar, bits));
      braced(fmt::format("case {}:", fmt::join(selectors, ", ")), stmt.blocks[i]);
    }
    braced("default:", stmt.blocks.back());
    out_.close();
  }

  void loop(const Stmt& stmt) {
    const size_t scope = names_.mark();
    out_.open("loop");
    statements(stmt.blocks[0]);
    if (stmt.blocks.size() == 2 && !stmt.blocks[1].empty()) {
      out_.open("continuing");
      for (const Stmt* inner : stmt.blocks[1]) {
        if (is_conditional(*inner, Stmt::Kind::Break)) {
          out_.line("break if {};", expressions_.value(*inner->value));
        } else {
          statement(*inner);
        }
      }
      out_.close();
    }
    out_.close();
    names_.forget(scope);
  }

  void for_loop(const Stmt& stmt) {
    const size_t scope = names_.mark();
    const std::string start = stmt.start ? simple(*stmt.start) : "";
    const std::string test = expressions_.value(*stmt.value);
    braced(stmt.step ? fmt::format("for ({}; {}; {})", start, test, simple(*stmt.step)) : "while " + test,
           stmt.blocks[0]);
    names_.forget(scope);
  }

  const ir::Module& module_;
  const text::Outline outline_;
  const Survey survey_;
  Names names_;
  Declarations declarations_{names_};
  Expressions expressions_{names_, declarations_};
  text::CodeWriter out_;
};

}  // namespace

std::string emit(ir::Module& module) { return Printer(module).run(); }

}  // namespace lanework::wgsl::back
