#include "ir/printer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "ir/syntax.h"

namespace lanework::ir {
namespace {

/// Makes a source name a single token, by replacing the characters that would end one.
std::string as_word(std::string_view name) {
  std::string word(name);
  std::ranges::replace_if(word, [](char letter) { return letter == '/' || syntax::ends_word(letter); }, '_');
  return word.empty() ? "_" : word;
}

std::string mode_unless_default(Space space, AccessMode access) {
  if (access == syntax::default_access(space)) return "";
  return fmt::format(", {}", syntax::kAccessModes[static_cast<size_t>(access)]);
}

/// Adds numeric suffixes to entities that share a name, such as overloads.
class UniqueNames {
 public:
  bool contains(const void* thing) const { return names_.contains(thing); }

  const std::string& of(const void* thing, std::string_view wanted) {
    std::string& name = names_[thing];
    if (!name.empty()) return name;
    name = as_word(wanted.substr(0, wanted.find('.')));
    if (const uint32_t count = ++counts_[name]; count > 1) name += fmt::format(".{}", count);
    return name;
  }

 private:
  std::map<const void*, std::string> names_;
  std::map<std::string, uint32_t> counts_;
};

class Printer {
 public:
  Printer(const Module& module, SourceLines lines) : module_(module), lines_(lines) {}

  std::string print() {
    for (const Variable* buffer : module_.buffers()) declare(*buffer);
    for (const Variable* variable : module_.variables) {
      if (!variable->is_buffer()) declare(*variable);
    }
    for (const Function* function : module_.functions) define(*function);
    return structs_ + text_;
  }

 private:
  /// Declares each struct when it is first met.
  std::string spell(const Type* type) {
    switch (type->kind) {
      case Type::Kind::Array:
        return fmt::format("array<{}{}>", spell(type->element),
                           type->is_runtime_array() ? "" : fmt::format(", {}", type->count));
      case Type::Kind::Pointer:
        return fmt::format("ptr<{}, {}{}>", name_of(type->space), spell(type->element),
                           mode_unless_default(type->space, type->access));
      case Type::Kind::Struct:
        if (!struct_names_.contains(type)) declare_struct(type);
        return "!" + struct_names_.of(type, type->name);
      default: return to_string(type);
    }
  }

  void declare_struct(const Type* type) {
    std::string members;
    for (const Member& member : type->members) {
      members += members.empty() ? " " : ", ";
      if (member.align != member.type->align) members += fmt::format("@align({}) ", member.align);
      if (member.size != member.type->size) members += fmt::format("@size({}) ", member.size);
      members += fmt::format("{}: {}", as_word(member.name), spell(member.type));
    }
    structs_ += fmt::format("struct !{} {{{} }}\n", struct_names_.of(type, type->name), members);
  }

  std::string spell(const Constant& constant) {
    const Type* type = constant.type();
    if (type->is_scalar()) {
      const bool is_nan = std::isnan(to_double(type->scalar, constant.bits()));
      return is_nan ? fmt::format("{}({:#x})", spell(type), constant.bits()) : to_string(constant);
    }
    std::string text = spell(type) + "(";
    for (uint32_t i = 0; i < type->count && !constant.is_zero(); ++i)
      text.append(i > 0 ? ", " : "").append(spell(constant.part(i)));
    return text + ")";
  }

  std::string name(const Variable& variable) {
    return fmt::format("${}.{}", as_word(variable.name), variable_numbers_[&variable]);
  }

  std::string name(const Function* function) { return function_names_.of(function, function->name); }

  std::string name(const Value* value) {
    if (value->is_constant()) return spell(value->constant);
    if (value->variable) return name(*value->variable);
    uint32_t& number = numbers_[value];
    if (number == 0) number = ++last_number_;
    return value->name.empty() ? fmt::format("%{}", number)
                               : fmt::format("%{}.{}", as_word(value->name), number);
  }

  std::string label(const Inst* construct) {
    uint32_t& number = labels_[construct];
    if (number == 0) number = ++last_label_;
    return fmt::format("^{}", number);
  }

  std::string definitions(const Values& values) {
    std::string list;
    for (const Value* value : values) {
      list += fmt::format("{}{}: {}", list.empty() ? "" : ", ", name(value), spell(value->type));
    }
    return list;
  }

  void declare(const Variable& variable) {
    variable_numbers_[&variable] = declared_++;
    if (variable.is_resource())
      text_ += fmt::format("@group({}) @binding({}) ", variable.group, variable.binding);
    if (variable.alias) text_ += fmt::format("@alias({}) ", *variable.alias);
    if (variable.alignment != 0) text_ += fmt::format("@aligned({}) ", variable.alignment);
    if (variable.is_partitioned) text_ += "@partitioned ";
    if (variable.is_reread) text_ += "@reread ";
    if (variable.is_staging) text_ += "@staging ";
    if (variable.is_coherent) text_ += "@coherent ";
    if (variable.is_typed) text_ += "@typed ";
    if (!variable.needs_zeroing) text_ += "@unzeroed ";
    const AccessMode access = variable.writable ? AccessMode::ReadWrite : AccessMode::Read;
    text_ += fmt::format("var<{}{}> {}: {}", name_of(variable.space),
                         mode_unless_default(variable.space, access), name(variable), spell(variable.type));
    if (variable.initializer.type()) text_ += " = " + spell(variable.initializer);
    text_ += '\n';
  }

  void define(const Function& function) {
    text_ += '\n';
    if (&function == &module_.entry()) {
      const auto& size = module_.workgroup_size;
      text_ += fmt::format("@workgroup_size({}, {}, {})", size[0], size[1], size[2]);
      if (module_.barriers != Barriers::MayDiverge)
        text_ += fmt::format(" @barriers({})", syntax::kBarriers[static_cast<size_t>(module_.barriers)]);
      if (module_.form != form::kWhole) text_ += fmt::format(" @form({})", describe_form(module_.form));
      text_ += '\n';
    }
    text_ += fmt::format("fn {}({})", name(&function), definitions(function.body.parameters));
    if (function.result) text_ += " -> " + spell(function.result);
    block(function.body, 0);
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
      if (inst.is(kTile)) text_ += fmt::format(" with {}", definitions(inst.blocks[i].parameters));
      block(inst.blocks[i], depth);
    }
    if (lines_ == SourceLines::Shown && inst.blocks.empty() && inst.origin.span.known() && module_.source) {
      text_ += fmt::format("  // line {}", module_.source->line_of(inst.origin.span.begin));
    }
    text_ += '\n';
  }

  void details(const Inst& inst) {
    if (inst.is(kConstruct)) text_ += " " + label(&inst);
    if (inst.target) text_ += " " + label(inst.target);
    if (inst.callee) text_ += " " + name(inst.callee);
    if (inst.op == Op::Input) {
      text_ += fmt::format(" {}", name_of(inst.input));
      if (inst.result()->type != type_of(inst.input)) text_ += fmt::format(".{}", "xyz"[inst.axis]);
    }
    if (const Place& place = inst.place; place.variable) {
      text_ += " " + name(*place.variable);
      text_ += inst.op == Op::Clear ? "[]" : fmt::format("[*{} {:+}]", place.scale, place.displacement);
    }
    if (syntax::has_axis(inst.op)) text_ += fmt::format(" @axis({})", inst.axis);
    if (inst.op == Op::Permute) text_ += fmt::format(" @axes({})", fmt::join(inst.cases.at(0), ", "));
    if (inst.op == Op::Update)
      text_ +=
          fmt::format(" {} {}", name_of(inst.atomic), syntax::kOrderings[static_cast<size_t>(inst.ordering)]);
    if (inst.is_safe_when_masked) text_ += " @safe_when_masked";
    if (inst.is_in_bounds) text_ += " @in_bounds";
    if (inst.is_interleaved) text_ += " @interleaved";
    if (inst.is_tf32) text_ += " @tf32";
    if (inst.is_async) text_ += " @async";
    if (inst.unrolling != Unrolling::Default)
      text_ += fmt::format(" {}", syntax::kUnrollings[static_cast<size_t>(inst.unrolling)]);
  }

  const Module& module_;
  const SourceLines lines_;
  std::string structs_;
  std::string text_;
  UniqueNames struct_names_;
  UniqueNames function_names_;
  SideTable<Variable, uint32_t> variable_numbers_;
  uint32_t declared_ = 0;
  SideTable<Value, uint32_t> numbers_;
  SideTable<Inst, uint32_t> labels_;
  uint32_t last_number_ = 0;
  uint32_t last_label_ = 0;
};

}  // namespace

std::string print(const Module& module, SourceLines lines) { return Printer(module, lines).print(); }

}  // namespace lanework::ir
