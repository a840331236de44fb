#include "back/hlsl/emit.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "back/hlsl/expressions.h"
#include "back/hlsl/vocabulary.h"
#include "back/text/printer.h"
#include "base/error.h"

namespace lanework::hlsl::back {
namespace {

using ir::Input;
using text::Block;
using text::Local;
using text::Stmt;

// HLSL 2021 scopes a `for`'s variable to the loop, but Slang does not. Slang also generates invalid SPIR-V
// for a `break` from `do { } while (false)` or `switch (0)`.
constexpr text::Dialect kDialect{.has_conditional_operator = true, .writes_once_as_loop = true};

std::string_view semantic_for(Input input) {
  switch (input) {
    case Input::LocalInvocationId: return "SV_GroupThreadID";
    case Input::GlobalInvocationId: return "SV_DispatchThreadID";
    case Input::WorkgroupId: return "SV_GroupID";
    case Input::LocalInvocationIndex: return "SV_GroupIndex";
    default: internal_error("an input with no semantic");
  }
}

bool is_of_wave(Input input) { return input == Input::SubgroupInvocationId || input == Input::SubgroupSize; }

bool has_wide_atomics(const ir::Module& module) {
  bool found = false;
  for (const ir::Function* function : module.functions) {
    ir::walk(function->body, [&](const ir::Inst& inst) {
      found |= inst.is(ir::kAtomic) && std::ranges::any_of(inst.operands, [](const ir::Value* value) {
                 return value->type->size == 8;
               });
    });
  }
  return found;
}

class Printer final : text::Printer {
 public:
  explicit Printer(ir::Module& module) : text::Printer(module, kDialect, vocabulary()) {}

  std::string run() {
    for (const ir::Variable* variable : module_.variables) {
      if (variable->is_resource() || survey_.is_used[variable]) declarations_.declare(*variable);
    }
    for (const text::Routine& routine : outline_.routines) function(routine);
    return fmt::format("// dxc -T cs_6_{} -HV 2021 -E {}{}\n\n{}{}", has_wide_atomics(module_) ? 6 : 2,
                       names_.of(&module_.entry()),
                       declarations_.uses_16_bits() ? " -enable-16bit-types" : "", declarations_.text(),
                       out_.text());
  }

 private:
  void function(const text::Routine& routine) {
    const bool is_entry = routine.function == &module_.entry();
    const size_t scope = names_.mark();
    const std::string result = declarations_.result_type(routine.function->result);
    std::vector<std::string> parameters;
    for (const Local* parameter : routine.parameters) {
      const bool is_pointer = parameter->type->is(ir::Type::Kind::Pointer);
      parameters.push_back((is_pointer ? "inout " : "") +
                           declare(parameter, is_pointer ? parameter->type->element : parameter->type));
    }
    if (!out_.text().empty()) out_.line("");
    if (is_entry) begin_entry_point(parameters);
    out_.open(result + " " + signature(names_.of(routine.function), parameters));
    for (const auto& [input, hint] : survey_.inputs) {
      if (!is_entry || !is_of_wave(input)) continue;
      out_.line("const uint {} = WaveGetLane{}();", names_.declare(input, hint),
                input == Input::SubgroupSize ? "Count" : "Index");
    }
    statements(routine.body);
    out_.close();
    names_.forget(scope);
  }

  void begin_entry_point(std::vector<std::string>& parameters) {
    out_.line("[numthreads({})]", fmt::join(module_.workgroup_size, ", "));
    for (const auto& [input, hint] : survey_.inputs) {
      if (is_of_wave(input)) continue;
      parameters.push_back(fmt::format("{} : {}",
                                       declarations_.declarator(type_of(input), names_.declare(input, hint)),
                                       semantic_for(input)));
    }
  }

  std::string declare(const Local* local, const ir::Type* type) {
    return declarations_.declarator(type, names_.declare(local));
  }

  text::Expressions& expressions() override { return expressions_; }
  std::string condition(const text::Expr& expr) override { return "(" + expressions_.value(expr) + ")"; }

  std::string declaration(const Stmt& stmt) override {
    const Local* local = stmt.local;
    if (!stmt.value && local->kind == Local::Kind::Result) return declare(local, local->type);
    const std::string value = stmt.value ? expressions_.value(*stmt.value)
                                         : declarations_.constant(ir::Constant::zero(local->type));
    return fmt::format("{}{} = {}", local->kind == Local::Kind::Value ? "const " : "",
                       declare(local, local->type), value);
  }

  void construct(const Stmt& stmt) override {
    if (stmt.kind == Stmt::Kind::Loop) return loop(stmt);
    stmt.kind == Stmt::Kind::Switch ? switch_statement(stmt) : ending_in_jump("while (true)", stmt.blocks[0]);
  }

  void ending_in_jump(std::string_view header, const Block& block) {
    out_.open(header);
    scoped(block);
    if (block.empty() || block.back()->kind < Stmt::Kind::Break) out_.line("break;");
    out_.close();
  }

  void switch_statement(const Stmt& stmt) {
    out_.open("switch " + condition(*stmt.value));
    for (size_t i = 0; i < stmt.blocks.size(); ++i) {
      std::vector<std::string> labels;
      if (i + 1 == stmt.blocks.size()) {
        labels.emplace_back("default:");
      } else {
        for (const uint32_t bits : (*stmt.cases)[i])
          labels.push_back(fmt::format("case {}:", literal(stmt.value->type->scalar, bits)));
      }
      ending_in_jump(fmt::format("{}", fmt::join(labels, " ")), stmt.blocks[i]);
    }
    out_.close();
  }

  void loop(const Stmt& stmt) {
    const bool has_step = stmt.blocks.size() == 2 && !stmt.blocks[1].empty();
    braced(has_step ? fmt::format("for (;; {})", simple(*stmt.blocks[1][0])) : "while (true)",
           stmt.blocks[0]);
  }

  Declarations declarations_{names_};
  Expressions expressions_{names_, declarations_};
};

}  // namespace

std::string emit(ir::Module& module) {
  ir::require_form(module.form, "the HLSL back end", ir::form::kForHlsl);
  return Printer(module).run();
}

}  // namespace lanework::hlsl::back
