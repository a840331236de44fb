#include "cli/shader.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/defaults_comments.h"
#include "base/file.h"
#include "base/limits.h"
#include "base/parse_number.h"
#include "cli/report.h"
#include "cli/source.h"

namespace lanework::cli {
namespace {

constexpr std::string_view kBlank = " \t";

std::string_view skip_blanks(std::string_view text) {
  return text.substr(std::min(text.find_first_not_of(kBlank), text.size()));
}

/// Splits as a shell does, except that JSON needs no quotes: whatever stands in brackets is kept as it is.
void split_words(std::string_view text, std::vector<std::string>& words) {
  while (!(text = skip_blanks(text)).empty()) {
    std::string& word = words.emplace_back();
    char quote = 0;
    for (int depth = 0; !text.empty(); text.remove_prefix(1)) {
      const char c = text.front();
      const bool outside = quote == 0 && depth == 0;
      if (outside && kBlank.find(c) != std::string_view::npos) break;
      if (outside ? c == '\'' || c == '"' : c == quote) {
        quote = outside ? c : '\0';
        continue;
      }
      if (quote == 0) depth += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
      word += c;
    }
  }
}

/// The words of every line that is a comment of the form `// lanework: --option ...`.
std::vector<std::string> comment_words(std::string_view text) {
  std::vector<std::string> words;
  for (const std::string_view comment : defaults_comments(text)) {
    if (skip_blanks(comment).starts_with('-')) split_words(comment, words);
  }
  return words;
}

std::string comment_in(const std::string& path) {
  return fmt::format("the '// lanework:' comment in '{}'", path);
}

Settings defaults_of(const Module& module) {
  Settings defaults = parse_settings(comment_words(module.text()));
  // Running someone else's shader must not read or write a file that the user did not name.
  if (!defaults.saves.empty()) refuse("it can name no file, so it cannot hold --save");
  if (!defaults.defines.empty() && extension_of(module.name()) != ".hlsl") refuse("-D is only for HLSL");
  for (const Assignment& bind : defaults.binds) {
    if (names_file(bind.value)) refuse("it can name no file, such as '{}'", bind.value);
  }
  return defaults;
}

template <typename T>
void fill(std::optional<T>& given, const std::optional<T>& fallback) {
  if (!given) given = fallback;
}

/// Replaces each assignment's name with the canonical name of its target, and rejects duplicates.
template <typename NameOf>
void normalise(std::vector<Assignment>& list, std::string_view option, NameOf&& name_of) {
  std::set<std::string> seen;
  for (Assignment& assignment : list) {
    assignment.name = name_of(assignment.name);
    if (!seen.insert(assignment.name).second) refuse("{} is given twice for '{}'", option, assignment.name);
  }
}

void fill(std::vector<Assignment>& given, const std::vector<Assignment>& fallbacks) {
  for (const Assignment& fallback : fallbacks) {
    if (std::ranges::find(given, fallback.name, &Assignment::name) == given.end()) given.push_back(fallback);
  }
}

double override_value(const Assignment& assignment) {
  if (assignment.value == "true") return 1;
  if (assignment.value == "false") return 0;
  if (const auto number = parse_number<double>(assignment.value)) return *number;
  refuse("--set {}: expected a number, true or false, not '{}'", assignment.name, assignment.value);
}

}  // namespace

Module load_module(const std::string& path, std::map<std::string, std::string> defines) {
  if (std::error_code error; extension_of(path) == ".hlsl" && std::filesystem::is_regular_file(path, error)) {
    const std::vector<std::string> words =
        comment_words(read_text_file(path, limits::kSourceBytes).value_or(""));
    defines.merge(concerning(comment_in(path), [&] { return parse_settings(words); }).defines);
  }
  Module module = Module::load(path, defines);
  for (const std::string& warning : module.warnings()) fmt::print(stderr, "{}\n", warning);
  return module;
}

Shader::Shader(const Options& options)
    : module(load_module(options.file, options.settings.defines)), settings(options.settings) {
  const std::string comment = comment_in(module.name());
  Settings defaults = concerning(comment, [&] { return defaults_of(module); });
  fill(settings.entry, defaults.entry);
  kernel_options.entry = module.entry_point(settings.entry.value_or("")).name;

  const auto normalise_names = [&](Settings& some) {
    normalise(some.overrides, "--set", [&](const std::string& key) { return module.override(key).name; });
    normalise(some.binds, "--bind", [&](const std::string& target) { return binding(target).name; });
  };
  normalise_names(settings);
  concerning(comment, [&] { normalise_names(defaults); });

  fill(settings.overrides, defaults.overrides);
  fill(settings.binds, defaults.binds);
  fill(settings.subgroup_size, defaults.subgroup_size);
  fill(settings.lanes, defaults.lanes);
  fill(settings.device, defaults.device);
  fill(settings.workgroups, defaults.workgroups);
  fill(settings.seed, defaults.seed);
  fill(settings.threads, defaults.threads);
  fill(settings.timeout, defaults.timeout);
  settings.strict |= defaults.strict;
  if (options.command == Command::Run && settings.prints.empty() && settings.saves.empty()) {
    settings.prints = defaults.prints;
  }

  for (const Assignment& set : settings.overrides) kernel_options.overrides[set.name] = override_value(set);
  kernel_options.strict = settings.strict;
  kernel_options.subgroup_size = settings.subgroup_size.value_or(kernel_options.subgroup_size);
  kernel_options.lanes = settings.lanes.value_or(kernel_options.lanes);
  kernel_options.cache = !options.no_cache;
}

}  // namespace lanework::cli
