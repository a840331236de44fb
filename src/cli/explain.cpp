#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <nlohmann/json.hpp>

#include "base/source.h"
#include "base/wording.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/shader.h"

namespace lanework::cli {
namespace {

/// ANSI escape codes.
enum class Colour : uint8_t { Plain = 0, Bold = 1, Faint = 2, Red = 31, Green = 32, Yellow = 33 };

struct Verdict {
  std::string_view name;
  Colour colour;
};

/// Ordered from the cheapest to the most expensive.
constexpr std::array<Verdict, 8> kVerdicts{{{"scalar", Colour::Faint},
                                            {"uniform", Colour::Faint},
                                            {"vector", Colour::Green},
                                            {"masked", Colour::Yellow},
                                            {"shuffle", Colour::Yellow},
                                            {"serial", Colour::Red},
                                            {"scatter", Colour::Red},
                                            {"gather", Colour::Red}}};

const Verdict* verdict_of(const Remark& remark) {
  return std::ranges::find(kVerdicts.begin(), kVerdicts.end() - 1, remark.verdict, &Verdict::name);
}

bool wants_colour() {
  const auto variable = [](const char* name) {
    return std::string_view(std::getenv(name) ? std::getenv(name) : "");
  };
  return isatty(STDOUT_FILENO) != 0 && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
}

constexpr size_t kMostColumns = 100;

/// What follows the verdict, as in "gather from x".
std::string rest_of(const Remark& remark) {
  const bool is_named = remark.verdict == "gather" || remark.verdict == "scatter";
  std::string text = is_named ? "" : " " + remark.topic;
  if (!remark.variable.empty())
    text += (remark.topic == "load" ? " from " : remark.topic == "store" ? " to " : " on ") + remark.variable;
  if (remark.count > 1) text += fmt::format(" ×{}", remark.count);
  if (!remark.bounds_check.empty()) text += ", bounds check " + remark.bounds_check;
  return text;
}

std::string place_of_reason(const Remark& remark) {
  if (remark.reason_line == 0) return "";
  if (remark.reason_file != remark.file)
    return fmt::format(" ({}:{})", remark.reason_file, remark.reason_line);
  return remark.reason_line == remark.line ? "" : fmt::format(" (line {})", remark.reason_line);
}

/// Prints the source, with each line's most expensive verdict in the margin and its accesses and branches
/// beneath it.
class Listing {
 public:
  Listing(const Module& module, const Explanation& explanation)
      : source_(module.name(), std::string(module.text())), explanation_(explanation) {
    for (const Remark& remark : explanation.remarks) {
      const bool is_own = remark.file == source_.name() && remark.line - 1 < source_.line_count() &&
                          remark.source == text_of(remark.line);
      (is_own ? lines_ : other_files_[remark.file])[remark.line].push_back(&remark);
    }
  }

  void print(const std::string& entry) const {
    const uint32_t registers = (explanation_.lanes - 1) / explanation_.register_lanes + 1;
    const std::string room =
        explanation_.lanes == 1
            ? "scalar registers"
            : fmt::format("{} of {} lanes", counted(registers, "register"), explanation_.register_lanes);
    fmt::print("{}\n", painted(Colour::Bold, fmt::format("'{}' runs in gangs of {}, in {}", entry,
                                                         counted(explanation_.lanes, "invocation"), room)));
    for (const std::string& note : explanation_.notes) fmt::print("  {}\n", note);
    if (explanation_.remarks.empty()) return fmt::print("\nNo operation is left after optimisation.\n");

    if (!lines_.empty()) print_own_lines();
    for (const auto& [file, lines] : other_files_) {
      fmt::print("\n{}\n", painted(Colour::Bold, file + ":"));
      for (const auto& [line, remarks] : lines) print_line(line, remarks);
    }
    print_summary();
  }

 private:
  using Lines = std::map<uint32_t, std::vector<const Remark*>>;

  void print_own_lines() const {
    fmt::print("\n");
    uint32_t next = 1;
    for (const auto& [line, remarks] : lines_) {
      print_plain_lines(next, line);
      print_line(line, remarks);
      next = line + 1;
    }
    const bool ends_in_break = source_.text(source_.line(source_.line_count())).empty();
    print_plain_lines(next, source_.line_count() + (ends_in_break ? 0 : 1));
  }

  std::string painted(Colour colour, std::string_view text) const {
    return has_colour_ ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text) : std::string(text);
  }

  void print_row(std::string_view number, const Verdict& verdict, std::string_view text) const {
    const size_t digits = std::max<size_t>(std::to_string(source_.line_count()).size(), 3);
    fmt::print("{} {} {}{}{}\n", painted(Colour::Faint, fmt::format("{:>{}}", number, digits)),
               painted(verdict.colour, fmt::format("{:<7}", verdict.name)), painted(Colour::Faint, "│"),
               text.empty() ? "" : " ", text);
  }

  std::string text_of(uint32_t line) const {
    return printable(source_.text(source_.line(line)), kMostColumns);
  }

  /// Prints lines that have no remarks, eliding the middle of a long run.
  void print_plain_lines(uint32_t first, uint32_t end) const {
    constexpr uint32_t kContext = 3;
    for (uint32_t line = first; line < end; ++line) {
      const bool is_past_context = first == 1 || line - first == kContext;
      const uint32_t resumed = end > lines_.rbegin()->first ? end : end - std::min(end, kContext);
      if (is_past_context && line + 2 < resumed) {
        print_row("⋮", {}, "");
        line = resumed - 1;
      } else {
        print_row(std::to_string(line), {}, text_of(line));
      }
    }
  }

  void print_line(uint32_t line, const std::vector<const Remark*>& remarks) const {
    const std::string& text = remarks.front()->source;
    const Remark* dearest =
        std::ranges::max(remarks, {}, [](const Remark* remark) { return verdict_of(*remark); });
    print_row(std::to_string(line), *verdict_of(*dearest), text);
    const std::string indent(std::min(text.find_first_not_of(' '), text.size()) + 2, ' ');
    for (const Remark* remark : remarks) {
      if (remark->topic == "arithmetic") continue;
      print_row("", {},
                indent + painted(verdict_of(*remark)->colour, "↳ " + remark->verdict) +
                    painted(Colour::Faint, rest_of(*remark)));
      if (remark->reason.empty()) continue;
      print_row("", {}, fmt::format("{}  because {}{}", indent, remark->reason, place_of_reason(*remark)));
    }
  }

  void print_summary() const {
    fmt::print("\n");
    for (const bool of_branches : {false, true}) {
      std::map<const Verdict*, uint32_t> counts;
      for (const Remark& remark : explanation_.remarks) {
        if (remark.topic != "arithmetic" && (remark.topic == "branch") == of_branches)
          counts[verdict_of(remark)] += remark.count;
      }
      std::string list;
      for (const auto& [verdict, count] : counts)
        list +=
            fmt::format("{}{} {}", list.empty() ? "" : ", ", count, painted(verdict->colour, verdict->name));
      fmt::print("{}: {}\n", of_branches ? "branches" : "accesses", list.empty() ? "none" : list);
    }
  }

  Source source_;
  const Explanation& explanation_;
  Lines lines_;
  std::map<std::string, Lines>
      other_files_;  ///< Lines from `#include` or `#line`, which are shown without context.
  bool has_colour_ = wants_colour();
};

void print_json(const std::string& entry, const Explanation& explanation) {
  using Json = nlohmann::ordered_json;
  const auto or_null = [](const auto& value) {
    return value == std::decay_t<decltype(value)>() ? Json() : Json(value);
  };
  Json remarks = Json::array();
  for (const Remark& remark : explanation.remarks) {
    remarks.push_back({{"file", remark.file},
                       {"line", remark.line},
                       {"column", remark.column},
                       {"source", remark.source},
                       {"count", remark.count},
                       {"topic", remark.topic},
                       {"verdict", remark.verdict},
                       {"variable", or_null(remark.variable)},
                       {"bounds_check", or_null(remark.bounds_check)},
                       {"reason", or_null(remark.reason)},
                       {"reason_file", or_null(remark.reason_file)},
                       {"reason_line", or_null(remark.reason_line)}});
  }
  const Json all = {{"entry", entry},
                    {"lanes", explanation.lanes},
                    {"register_lanes", explanation.register_lanes},
                    {"notes", explanation.notes},
                    {"remarks", remarks}};
  fmt::print("{}\n", all.dump(2, ' ', false, Json::error_handler_t::replace));
}

}  // namespace

void explain(const Options& options) {
  const Shader shader(options);
  const Explanation explanation = shader.module.explain(shader.kernel_options);
  if (options.json) return print_json(shader.entry().name, explanation);
  Listing(shader.module, explanation).print(shader.entry().name);
}

}  // namespace lanework::cli
