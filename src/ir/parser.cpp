#include "ir/parser.h"

#include <algorithm>
#include <map>

#include "ir/scanner.h"
#include "ir/syntax.h"
#include "ir/type_parser.h"
#include "ir/verifier.h"

namespace lanework::ir {
namespace {

/// Returns the source name in a value's token: `sum` for `%sum.3` and `%sum`, and an empty string for `%3`.
std::string_view source_name_in(std::string_view word) {
  const std::string_view name = word.substr(1);
  const size_t last = name.find_last_not_of("0123456789");
  return last == std::string_view::npos ? "" : name[last] == '.' ? name.substr(0, last) : name;
}

/// The names that are visible at a point of the text.
template <typename Node>
class Scope {
 public:
  void define(std::string_view word, Span span, Node* node) {
    if (!nodes_.try_emplace(word, node).second) throw Fault(span, "'{}' is defined twice", word);
    order_.push_back(word);
  }

  Node* take(Scanner& in) const {
    const auto found = nodes_.find(in.peek());
    if (found == nodes_.end()) throw Fault(in.span(), "'{}' is not defined here", in.peek());
    in.take();
    return found->second;
  }

  size_t size() const { return order_.size(); }
  void shrink_to(size_t size) {
    for (; order_.size() > size; order_.pop_back()) nodes_.erase(order_.back());
  }

 private:
  std::map<std::string_view, Node*> nodes_;
  std::vector<std::string_view> order_;
};

class Parser {
 public:
  explicit Parser(Module& module) : module_(module), in_(module.source->text()), types_(in_, module.types) {}

  void parse() {
    for (in_.skip_line_ends(); !in_.peek().empty(); in_.end_line()) {
      if (in_.accept("struct")) {
        types_.declare_struct();
      } else if (in_.peek() == "fn" || in_.peek() == "@workgroup_size") {
        function();
      } else {
        variable();
      }
    }
    if (module_.functions.empty()) throw in_.unexpected("a function");
  }

 private:
  struct Definition {
    std::string_view word;
    Span span;
    const Type* type = nullptr;
  };

  void variable() {
    Variable variable;
    variable.group = types_.attribute("@group").value_or(0);
    variable.binding = types_.attribute("@binding").value_or(0);
    variable.alias = types_.attribute("@alias");
    variable.alignment = types_.attribute("@aligned").value_or(0);
    variable.is_partitioned = in_.accept("@partitioned");
    variable.is_reread = in_.accept("@reread");
    variable.is_staging = in_.accept("@staging");
    variable.is_coherent = in_.accept("@coherent");
    variable.is_typed = in_.accept("@typed");
    variable.needs_zeroing = !in_.accept("@unzeroed");
    if (!in_.accept("var")) throw in_.unexpected("'struct', 'var' or 'fn'");
    in_.expect("<");
    variable.space = types_.space();
    variable.writable = types_.access(variable.space) != AccessMode::Read;
    in_.expect(">");
    const Definition defined = definition("a variable", "$");
    variable.name = source_name_in(defined.word);
    variable.span = defined.span;
    variable.type = defined.type;
    if (in_.accept("=")) {
      variable.initializer = types_.constant();
      if (variable.initializer.type() != variable.type)
        throw Fault(defined.span, "the initializer of '{}' has another type", defined.word);
    }
    values_.define(defined.word, defined.span, module_.add_variable(variable)->pointer);
  }

  void entry_attributes() {
    in_.expect("(");
    for (uint32_t& size : module_.workgroup_size) {
      size = in_.integer<uint32_t>();
      if (size == 0) throw Fault(in_.last_span(), "a workgroup cannot be empty");
      if (!in_.accept(",")) break;
    }
    in_.expect(")");
    if (in_.accept("@barriers")) {
      in_.expect("(");
      module_.barriers = static_cast<Barriers>(in_.choice("a kind of barriers", syntax::kBarriers));
      in_.expect(")");
    }
    if (in_.accept("@form")) form_attribute();
    in_.skip_line_ends();
  }

  void form_attribute() {
    in_.expect("(");
    do {
      const std::string_view name = in_.word("the name of a form");
      const std::optional<Form> named = find_form(name);
      if (!named) throw Fault(in_.last_span(), "there is no form '{}'", name);
      module_.form |= *named;
    } while (in_.accept(","));
    in_.expect(")");
  }

  void function() {
    if (in_.accept("@workgroup_size")) entry_attributes();
    in_.expect("fn");
    const std::string_view word = in_.word("a function's name");
    const Span span = in_.last_span();
    Function* function = module_.add_function(word, nullptr, span);
    const size_t outer = values_.size();
    in_.expect("(");
    for (const Definition& parameter : definitions())
      define(parameter, module_.add_parameter(function->body, parameter.type));
    in_.expect(")");
    if (in_.accept("->")) function->result = types_.type();
    block(function->body);
    values_.shrink_to(outer);
    functions_.define(word, span, function);
  }

  Definition definition(std::string_view what, std::string_view sigil) {
    Definition defined{.word = in_.word(what, sigil), .span = in_.last_span()};
    in_.expect(":");
    defined.type = types_.type();
    return defined;
  }

  std::vector<Definition> definitions() {
    std::vector<Definition> all;
    while (all.empty() ? in_.peek().starts_with('%') : in_.accept(","))
      all.push_back(definition("a value", "%"));
    return all;
  }

  void define(const Definition& defined, Value* value) {
    value->name = source_name_in(defined.word);
    values_.define(defined.word, defined.span, value);
  }

  void block(Block& block) {
    const size_t outer = values_.size();
    in_.expect("{");
    for (in_.end_line(); in_.peek() != "}"; in_.end_line()) block.insts.push_back(instruction());
    if (block.insts.empty()) throw in_.unexpected("an instruction");
    in_.take();
    values_.shrink_to(outer);
  }

  Inst* instruction() {
    const std::vector<Definition> results = definitions();
    if (!results.empty()) in_.expect("=");
    const Span span = in_.span();
    Inst* inst = module_.make_inst(operation(), {span});
    for (const Definition& result : results) module_.add_result(inst, result.type);
    if (inst->is(kConstruct)) {
      construct(*inst);
    } else {
      details(*inst);
      flags(*inst);
      operands(*inst);
    }
    for (size_t i = 0; i < results.size(); ++i) define(results[i], inst->results[i]);
    return inst;
  }

  Op operation() {
    const std::string_view word = in_.word("an instruction");
    const auto row = std::ranges::find(all_ops(), word, &OpInfo::spelling);
    if (row != all_ops().end()) return row->op;
    Names known;
    for (const OpInfo& other : all_ops()) known.push_back(other.spelling);
    throw Fault(in_.last_span(), "unknown operation '{}'", word).suggest(word, known);
  }

  void details(Inst& inst) {
    if (inst.op == Op::Exit || inst.op == Op::Repeat) inst.target = labels_.take(in_);
    if (inst.op == Op::Call) inst.callee = functions_.take(in_);
    if (inst.op == Op::Input) input(inst);
    if (!in_.peek().starts_with('$')) return;
    Scanner ahead = in_;
    ahead.take();
    if (ahead.peek() != "[") return;
    inst.place.variable = values_.take(in_)->variable;
    in_.expect("[");
    if (in_.accept("]")) return;
    inst.place.scale = in_.integer<uint32_t>("*");
    inst.place.displacement = in_.integer<int64_t>(in_.peek().starts_with('+') ? "+" : "");
    in_.expect("]");
  }

  void input(Inst& inst) {
    const std::string_view word = in_.word("a built-in input");
    for (int i = 0; i <= static_cast<int>(Input::NumSubgroups); ++i) {
      inst.input = static_cast<Input>(i);
      if (word == name_of(inst.input)) return;
      for (uint32_t axis = 0; axis < type_of(inst.input)->count; ++axis) {
        if (word != fmt::format("{}.{}", name_of(inst.input), "xyz"[axis])) continue;
        inst.axis = static_cast<uint8_t>(axis);
        return;
      }
    }
    throw Fault(in_.last_span(), "unknown input '{}'", word);
  }

  void tile_attributes(Inst& inst) {
    if (syntax::has_axis(inst.op)) inst.axis = std::min(types_.attribute("@axis").value_or(0), 255U);
    if (inst.op == Op::Update) {
      inst.atomic = operation();
      inst.ordering = static_cast<Ordering>(in_.choice("an ordering", syntax::kOrderings));
    }
    if (inst.op != Op::Permute) return;
    std::vector<uint32_t>& axes = inst.cases.emplace_back();
    in_.expect("@axes");
    in_.expect("(");
    while (axes.empty() || in_.accept(",")) axes.push_back(in_.integer<uint32_t>());
    in_.expect(")");
  }

  void flags(Inst& inst) {
    tile_attributes(inst);
    inst.is_safe_when_masked = in_.accept("@safe_when_masked");
    inst.is_in_bounds = in_.accept("@in_bounds");
    inst.is_interleaved = in_.accept("@interleaved");
    inst.is_tf32 = in_.accept("@tf32");
    inst.is_async = in_.accept("@async");
    if (in_.peek().starts_with('@'))
      inst.unrolling =
          static_cast<Unrolling>(1 + in_.choice("a flag", std::span(syntax::kUnrollings).subspan(1)));
  }

  bool has_next_operand(const Inst& inst) {
    if (!inst.operands.empty()) return in_.accept(",");
    const std::string_view next = in_.peek();
    return !next.empty() && next != "\n" && next != "{" && next != "case";
  }

  Value* operand() {
    const bool is_named = in_.peek().starts_with('%') || in_.peek().starts_with('$');
    return is_named ? values_.take(in_) : module_.constant(types_.constant());
  }

  void operands(Inst& inst) {
    while (has_next_operand(inst)) inst.operands.push_back(operand());
  }

  void construct(Inst& inst) {
    const size_t outer_labels = labels_.size();
    const std::string_view label = in_.word("a label", "^");
    labels_.define(label, in_.last_span(), &inst);
    flags(inst);
    if (inst.op == Op::Loop) {
      loop(inst);
    } else if (inst.is(kTile)) {
      operands(inst);
      in_.expect("with");
      body(inst, definitions());
    } else {
      operands(inst);
      branches(inst);
    }
    labels_.shrink_to(outer_labels);
  }

  void loop(Inst& inst) {
    std::vector<Definition> parameters;
    while (has_next_operand(inst)) {
      parameters.push_back({.word = in_.word("a loop's parameter", "%"), .span = in_.last_span()});
      in_.expect("=");
      parameters.back().type = inst.operands.emplace_back(operand())->type;
    }
    body(inst, parameters);
  }

  void body(Inst& inst, const std::vector<Definition>& parameters) {
    const size_t outer = values_.size();
    Block& inner = inst.blocks.emplace_back();
    for (const Definition& parameter : parameters)
      define(parameter, module_.add_parameter(inner, parameter.type, &inst));
    block(inner);
    values_.shrink_to(outer);
  }

  void branches(Inst& inst) {
    while (inst.op == Op::Switch && in_.accept("case")) {
      std::vector<uint32_t>& selectors = inst.cases.emplace_back();
      while (in_.peek() != "{") selectors.push_back(in_.integer<uint32_t>());
      block(inst.blocks.emplace_back());
    }
    if (inst.cases.empty()) block(inst.blocks.emplace_back());
    if (inst.op != Op::If && inst.cases.empty()) return;
    Block& otherwise = inst.blocks.emplace_back();
    if (in_.accept("else")) return block(otherwise);
    otherwise.insts.emplace_back(module_.make_inst(Op::Exit, inst.origin))->target = &inst;
  }

  Module& module_;
  Scanner in_;
  TypeParser types_;
  Scope<Value> values_;
  Scope<Inst> labels_;
  Scope<Function> functions_;
};

}  // namespace

Module parse(std::shared_ptr<const Source> source) {
  Module module(std::move(source));
  Parser(module).parse();
  if (const std::optional<Flaw> flaw = find_flaw(module))
    throw Fault(flaw->inst ? flaw->inst->origin.span : module.entry().span, "{}", flaw->what);
  return module;
}

}  // namespace lanework::ir
