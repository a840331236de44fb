#include "ir/printer.h"

#include <fmt/format.h>

namespace lanework::ir {
namespace {

class Printer {
 public:
  explicit Printer(const Module& module) : module_(module) {}

  std::string print() {
    for (const Variable* variable : module_.variables) declare(*variable);
    for (const Function* function : module_.functions) {
      text_ += '\n';
      if (function == &module_.entry()) {
        const auto& size = module_.workgroup_size;
        text_ += fmt::format("@workgroup_size({}, {}, {})\n", size[0], size[1], size[2]);
      }
      text_ += fmt::format("fn {}({})", function->name, definitions(function->body.parameters));
      if (function->result) text_ += " -> " + to_string(function->result);
      block(function->body, 0);
      text_ += '\n';
    }
    return std::move(text_);
  }

 private:
  static std::string name(const Variable& variable) {
    return fmt::format("${}.{}", variable.name, variable.id);
  }

  std::string name(const Value* value) {
    if (value->is_constant()) return to_string(value->constant);
    if (value->variable) return name(*value->variable);
    uint32_t& number = numbers_[value];
    if (number == 0) number = ++last_number_;
    return value->name.empty() ? fmt::format("%{}", number) : fmt::format("%{}.{}", value->name, number);
  }

  std::string label(const Inst* construct) {
    uint32_t& number = labels_[construct];
    if (number == 0) number = ++last_label_;
    return fmt::format("^{}", number);
  }

  std::string definitions(const Values& values) {
    std::string list;
    for (const Value* value : values) {
      list += fmt::format("{}{}: {}", list.empty() ? "" : ", ", name(value), to_string(value->type));
    }
    return list;
  }

  void declare(const Variable& variable) {
    if (variable.is_buffer())
      text_ += fmt::format("@group({}) @binding({}) ", variable.group, variable.binding);
    text_ += fmt::format("var<{}{}> {}: {}", name_of(variable.space),
                         variable.space == Space::Storage && variable.writable ? ", read_write" : "",
                         name(variable), to_string(variable.type));
    if (variable.initializer.type()) text_ += " = " + to_string(variable.initializer);
    text_ += '\n';
  }

  void block(const Block& block, size_t depth) {
    text_ += " {\n";
    for (const Inst* inner : block.insts) inst(*inner, depth + 1);
    text_.append(2 * depth, ' ') += '}';
  }

  void inst(const Inst& inst, size_t depth) {
    text_.append(2 * depth, ' ');
    if (!inst.results.empty()) text_ += definitions(inst.results) + " = ";
    text_ += name_of(inst.op);
    details(inst);
    for (size_t i = 0; i < inst.operands.size(); ++i) {
      text_ += i == 0 ? " " : ", ";
      if (inst.op == Op::Loop) text_ += name(inst.blocks[0].parameters[i]) + " = ";
      text_ += name(inst.operands[i]);
    }
    for (size_t i = 0; i < inst.blocks.size(); ++i) {
      if (i < inst.cases.size()) {
        text_ += " case";
        for (const uint32_t value : inst.cases[i]) text_ += fmt::format(" {}", value);
      } else if (i > 0) {
        const Inst* first = inst.blocks[i].insts.front();
        if (first->target == &inst && first->operands.empty()) continue;
        text_ += " else";
      }
      block(inst.blocks[i], depth);
    }
    if (inst.blocks.empty() && inst.origin.span.known() && module_.source) {
      text_ += fmt::format("  // line {}", module_.source->line_of(inst.origin.span.begin));
    }
    text_ += '\n';
  }

  void details(const Inst& inst) {
    if (inst.is(kConstruct)) text_ += " " + label(&inst);
    if (inst.target) text_ += " " + label(inst.target);
    if (inst.callee) text_ += fmt::format(" {}", inst.callee->name);
    if (inst.op == Op::Input) {
      text_ += fmt::format(" {}", name_of(inst.input));
      if (inst.result()->type != type_of(inst.input)) text_ += fmt::format(".{}", "xyz"[inst.axis]);
    }
    if (const Place& place = inst.place; place.variable) {
      text_ += " " + name(*place.variable);
      if (!inst.operands.empty()) text_ += fmt::format("[*{} {:+}]", place.scale, place.displacement);
    }
  }

  const Module& module_;
  std::string text_;
  SideTable<Value, uint32_t> numbers_;
  SideTable<Inst, uint32_t> labels_;
  uint32_t last_number_ = 0;
  uint32_t last_label_ = 0;
};

}  // namespace

std::string print(const Module& module) { return Printer(module).print(); }

}  // namespace lanework::ir
