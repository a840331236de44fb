#include <fmt/format.h>

#include <atomic>
#include <map>
#include <utility>

#include "base/limits.h"
#include "front/tile/graph.h"
#include "lanework/error.h"

namespace lanework::tile {
namespace {

using detail::Node;
using detail::Where;

[[noreturn]] void refuse(Where where, std::string_view message) {
  throw Error(Error::Kind::InvalidKernel,
              fmt::format("{}:{}: error: {}", where.file_name(), where.line(), message));
}

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; };
  return !name.empty() && is_letter(name[0]) &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

class Recorder {
 public:
  Recorder(std::string name, Where where) : caller_(where), last_(where) { graph_.name = std::move(name); }

  Node add(Operation operation, Scalar type, Shape shape, std::span<const Node> operands, double number,
           Where where) {
    follow_lines(where);
    if (graph_.steps.size() == limits::kInstructions)
      refuse(last_, "the kernel passes the limit of a million steps");
    Step step{operation, type, shape, {}, number};
    const bool broadcasts =
        operation <= Operation::Convert || operation == Operation::Gather || operation == Operation::Scatter;
    for (const Node& operand : operands) {
      const bool is_target =
          operation == Operation::Read || (operation == Operation::Assign && step.operands.empty());
      Node node = is_target ? checked(operand) : snapshot(operand, where);
      if (const Step& from = graph_.steps[node.number]; broadcasts && from.shape != shape)
        node = add(Operation::Broadcast, from.type, shape, {&node, 1}, 0, where);
      step.operands.push_back(node.number);
    }
    check(step);
    follow_scopes(operation);
    graph_.steps.push_back(std::move(step));
    homes_.push_back(scopes_.back().number);
    lines_.push_back(last_.line());
    return {recording_, static_cast<uint32_t>(graph_.steps.size() - 1)};
  }

  Node snapshot(Node node, Where where) {
    const Step& step = graph_.steps[checked(node).number];
    return step.operation == Operation::Declare
               ? add(Operation::Read, step.type, step.shape, {&node, 1}, 0, where)
               : node;
  }

  Node declare(Input input, Where where) {
    if (!is_identifier(input.name) || input.name == kSizesName)
      refuse(where, fmt::format("'{}' cannot be a name: expected letters, digits and '_', and not '{}'",
                                input.name, kSizesName));
    if (std::ranges::count(graph_.inputs, input.name, &Input::name) != 0)
      refuse(where, fmt::format("'{}' is declared twice", input.name));
    if (input.storage != input.type &&
        !(bits_in(input.storage) < 32 && is_float(input.storage) == is_float(input.type)))
      refuse(where, fmt::format("the storage of '{}' does not hold its type", input.name));
    graph_.inputs.push_back(std::move(input));
    return {recording_, static_cast<uint32_t>(graph_.inputs.size() - 1)};
  }

  uint32_t number_of(Node tensor, Where where) const {
    if (tensor.recording != recording_) refuse(where, "this tensor belongs to another kernel");
    return tensor.number;
  }

  Graph finish() && {
    std::map<uint32_t, std::string> texts;
    std::vector<Span> within_line;
    for (size_t i = 0; i < graph_.steps.size(); ++i) {
      std::string& text = texts[lines_[i]];
      const std::string word = word_for(graph_.steps[i]);
      if (text.find(word) == std::string::npos) text += (text.empty() ? "" : ", ") + word;
      const auto begin = static_cast<uint32_t>(text.find(word));
      within_line.push_back({begin, begin + static_cast<uint32_t>(word.size())});
    }
    std::string text;
    std::map<uint32_t, uint32_t> starts;
    uint32_t line = 1;
    for (const auto& [number, words] : texts) {
      text.append(number - std::exchange(line, number), '\n');
      starts[number] = text.size();
      text += words;
    }
    for (size_t i = 0; i < graph_.steps.size(); ++i)
      graph_.steps[i].span = {starts[lines_[i]] + within_line[i].begin,
                              starts[lines_[i]] + within_line[i].end};
    graph_.source = std::make_shared<Source>(last_.file_name(), text + '\n' + listing());
    return std::move(graph_);
  }

 private:
  struct Scope {
    uint32_t number = 0;
    bool is_loop = false;
  };

  Node checked(Node node) const {
    if (node.recording != recording_) refuse(last_, "this tile belongs to another kernel");
    if (std::ranges::count(scopes_, homes_[node.number], &Scope::number) == 0) {
      refuse(last_, fmt::format("this tile was made on line {}, in a loop or a branch that has ended; carry "
                                "it out in a Variable",
                                lines_[node.number]));
    }
    return node;
  }

  void check(const Step& step) const {
    const bool is_of_dispatch =
        step.operation == Operation::BlockId || step.operation == Operation::BlockCount;
    if (is_of_dispatch && step.number > 2) refuse(last_, "a dispatch has only the axes 0, 1 and 2");
    if (step.operation == Operation::Leave && std::ranges::none_of(scopes_, &Scope::is_loop))
      refuse(last_, "leave_if must be in a loop");
    if (step.operation == Operation::Constant && step.type == Scalar::I32 &&
        (step.number < INT32_MIN || step.number > INT32_MAX))
      refuse(last_, fmt::format("{} does not fit an int32_t", step.number));
  }

  /// Tracks the current source line. A step recorded in another file, such as a helper's, is attributed to
  /// the line that last ran in the kernel's file. The kernel's file is the one that called `from_tiles` or,
  /// if that records no step, the file of the first step.
  void follow_lines(Where where) {
    const std::string_view file = where.file_name();
    const bool takes_over = file != last_.file_name() && file == caller_.file_name();
    if (takes_over) std::ranges::fill(lines_, caller_.line());
    if (takes_over || lines_.empty() || file == last_.file_name()) last_ = where;
  }

  void follow_scopes(Operation operation) {
    if (operation == Operation::EndLoop || operation == Operation::Else || operation == Operation::EndIf)
      scopes_.pop_back();
    if (operation == Operation::Loop || operation == Operation::If || operation == Operation::Else)
      scopes_.push_back({++last_scope_, operation == Operation::Loop});
    if (scopes_.size() > limits::kNesting) refuse(last_, "loops and branches pass the limit of 256 deep");
  }

  std::string word_for(const Step& step) const {
    constexpr std::array kAccesses{"load", "store", "gather", "scatter"};
    const auto access = static_cast<size_t>(step.operation) - static_cast<size_t>(Operation::Load);
    if (access < kAccesses.size())
      return fmt::format("{}({})", kAccesses[access], graph_.inputs[step.index()].name);
    if (step.operation >= Operation::Loop) return "control";
    return step.operation >= Operation::SumAlong && step.operation <= Operation::Matmul ? "reduction"
                                                                                        : "arithmetic";
  }

  /// Serialises the graph, to be appended to the synthetic source. The kernel cache is keyed by source text,
  /// so different graphs must have different sources.
  std::string listing() const {
    std::string text = graph_.name;
    for (const Input& input : graph_.inputs) {
      text += fmt::format(" {}:{}:{}:{}", input.name, static_cast<int>(input.storage), input.rank,
                          input.is_writable);
    }
    for (const Step& step : graph_.steps) {
      text += fmt::format(";{} {} {} {}", static_cast<int>(step.operation), name_of(step.type), step.number,
                          step.span.begin);
      for (const uint32_t extent : step.shape.extents) text += fmt::format("x{}", extent);
      for (const uint32_t operand : step.operands) text += fmt::format(" {}", operand);
    }
    return text;
  }

  static inline std::atomic<uint64_t> last_recording = 0;

  const uint64_t recording_ = ++last_recording;
  Graph graph_;
  Where caller_;
  Where last_;
  std::vector<Scope> scopes_{Scope()};
  uint32_t last_scope_ = 0;
  std::vector<uint32_t> homes_;  ///< The scope of each step.
  std::vector<uint32_t> lines_;
};

thread_local Recorder* current = nullptr;

Recorder& recorder(Where where) {
  if (!current) refuse(where, "a tile can be used only in the body that Module::from_tiles is given");
  return *current;
}

}  // namespace

Graph record(std::string name, const std::function<void()>& body, std::source_location where) {
  if (!is_identifier(name))
    refuse(where, fmt::format("'{}' cannot be a kernel's name: expected letters, digits and '_'", name));
  Recorder recorder(std::move(name), where);
  struct Restore {
    Recorder* outer;
    ~Restore() { current = outer; }
  } const restore{std::exchange(current, &recorder)};
  body();
  return std::move(recorder).finish();
}

Node detail::record(Operation operation, ScalarType type, Shape shape, std::span<const Node> operands,
                    double number, Where where) {
  return recorder(where).add(operation, type, shape, operands, number, where);
}

Node detail::snapshot(Node node, Where where) { return recorder(where).snapshot(node, where); }

Node detail::declare_tensor(std::string_view name, Storage storage, ScalarType type, uint32_t rank,
                            bool is_writable, Where where) {
  return recorder(where).declare({std::string(name), type, storage, rank, is_writable}, where);
}

uint32_t detail::number_of(Node tensor, Where where) { return recorder(where).number_of(tensor, where); }

Node detail::declare_parameter(std::string_view name, ScalarType type, Where where) {
  const uint32_t number = recorder(where).declare({std::string(name), type, type}, where).number;
  return record(Operation::Parameter, type, {}, {}, number, where);
}

}  // namespace lanework::tile
