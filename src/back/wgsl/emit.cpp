#include "back/wgsl/emit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "back/text/literals.h"
#include "back/text/printer.h"
#include "back/wgsl/declarations.h"
#include "back/wgsl/vocabulary.h"

namespace lanework::wgsl::back {
namespace {

using ir::Op;
using text::Expr;
using text::Stmt;

constexpr text::Dialect kDialect{.has_pointers = true,
                                 .has_continuing = true,
                                 .has_constructors = true,
                                 .orders_operands = true,
                                 .scopes_counters = true};

class Expressions final : public text::Expressions {
 public:
  Expressions(text::Names& names, Declarations& declarations)
      : text::Expressions(names), declarations_(declarations) {}

 private:
  std::string constant(const ir::Constant& constant) override { return declarations_.constant(constant); }
  Text address_of(Text place) override { return {"&" + place.code, Level::Unary}; }
  Text pointee_of(const std::string& name) override { return {"*" + name, Level::Unary}; }

  Text operation(const Expr& expr) override {
    if (is_on_texture(expr.op)) return on_texture(expr);
    const std::string callee = callee_of(expr);
    return callee.empty() ? text::Expressions::operation(expr) : call(callee, operands_of(expr));
  }

  /// WGSL's functions take the IR's operands, but for a gather's channel and a level that is implied.
  Text on_texture(const Expr& expr) {
    const ir::Texture type = expr.operands[0]->type->element->texture.value_or(ir::Texture());
    std::vector<Text> arguments;
    for (const Expr* operand : expr.operands) {
      const bool is_handle = operand->kind == Expr::Kind::Global;
      arguments.push_back(is_handle ? Text{names_.of(operand->leaf->variable)} : spell(*operand));
    }
    const auto after_coordinates = [&] { return arguments.begin() + (type.is_arrayed() ? 4 : 3); };
    if (expr.op == Op::TextureSampleCompare) arguments.erase(after_coordinates() + 1);
    if (expr.op == Op::TextureGather) {
      std::rotate(arguments.begin(), after_coordinates(), after_coordinates() + 1);
      if (type.family == ir::Texture::Family::Depth) arguments.erase(arguments.begin());
    }
    if ((type.format && (expr.op == Op::TextureLoad || expr.op == Op::TextureDimensions)) ||
        (expr.op == Op::TextureDimensions && arguments.back().code == "0u"))
      arguments.pop_back();
    return call(name_of(expr.op), std::move(arguments));
  }

  /// Returns the name of the constructor or builtin function for an expression, or an empty string.
  std::string callee_of(const Expr& expr) {
    if (expr.op == Op::Construct || expr.op == Op::Convert) return declarations_.type(expr.type);
    if (expr.op == Op::Bitcast) return fmt::format("bitcast<{}>", declarations_.type(expr.type));
    return std::string(info(expr.op).signatures.empty() ? "" : name_of(expr.op));
  }

  Declarations& declarations_;
};

class Printer final : text::Printer {
 public:
  explicit Printer(ir::Module& module) : text::Printer(module, kDialect, vocabulary_for(module)) {}

  std::string run() {
    for (const ir::Variable* variable : module_.variables) {
      if (variable->is_resource() || survey_.is_used[variable]) global(*variable);
    }
    for (const text::Routine& routine : outline_.routines) function(routine);
    return directives() + declarations_.text() + out_.text();
  }

 private:
  std::string directives() const {
    std::string lines;
    if (declarations_.uses_f16()) lines += "enable f16;\n";
    const bool has_subgroup_inputs =
        survey_.inputs.lower_bound(ir::Input::SubgroupInvocationId) != survey_.inputs.end();
    if (survey_.has_subgroup_operations || has_subgroup_inputs) lines += "enable subgroups;\n";
    // The IR defines subgroup operations in non-uniform control flow too.
    if (survey_.has_subgroup_operations) lines += "diagnostic(off, subgroup_uniformity);\n";
    return lines.empty() ? lines : lines + "\n";
  }

  void global(const ir::Variable& variable) {
    if (variable.space == ir::Space::Handle) {
      return out_.line("@group({}) @binding({}) var {}: {};", variable.group, variable.binding,
                       names_.of(&variable), variable.type->name);
    }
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
    out_.open(fmt::format("fn {}{}", signature(names_.of(routine.function), parameters),
                          result ? " -> " + declarations_.type(result) : ""));
    // Mention unused resources, since an automatic pipeline layout has only the bindings that are referenced.
    for (const ir::Variable* resource : module_.resources()) {
      if (is_entry && !survey_.is_used[resource])
        out_.line("_ = {}{};", resource->is_buffer() ? "&" : "", names_.of(resource));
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

  text::Expressions& expressions() override { return expressions_; }
  std::string condition(const Expr& expr) override { return expressions_.value(expr); }

  std::string declaration(const Stmt& stmt) override {
    const std::string rest =
        stmt.value ? " = " + expressions_.value(*stmt.value) : ": " + declarations_.type(stmt.local->type);
    const bool is_value = stmt.local->kind == text::Local::Kind::Value;
    return fmt::format("{} {}{}", is_value ? "let" : "var", names_.declare(stmt.local), rest);
  }

  std::string evaluation(const Expr& expr) override {
    const bool must_be_used = expr.op == Op::UniformLoad || expr.op == Op::AtomicLoad;
    return (must_be_used ? "_ = " : "") + expressions_.value(expr);
  }

  void construct(const Stmt& stmt) override {
    stmt.kind == Stmt::Kind::Loop ? loop(stmt) : switch_statement(stmt);
  }

  /// Prints a Switch or a Once. A Once becomes a switch because a `continue` can pass through that.
  void switch_statement(const Stmt& stmt) {
    out_.open("switch " + (stmt.value ? expressions_.value(*stmt.value) : "0"));
    for (size_t i = 0; i + 1 < stmt.blocks.size(); ++i) {
      std::vector<std::string> selectors;
      for (const uint32_t bits : (*stmt.cases)[i])
        selectors.push_back(text::literal(stmt.value->type->scalar, bits));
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

  Declarations declarations_{names_};
  Expressions expressions_{names_, declarations_};
};

}  // namespace

std::string emit(ir::Module& module) {
  ir::require_form(module.form, "the WGSL back end", ir::form::kForWgsl);
  return Printer(module).run();
}

}  // namespace lanework::wgsl::back
