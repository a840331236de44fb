#include "cli/shader.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/defaults_comments.h"
#include "base/file.h"
#include "base/language.h"
#include "base/limits.h"
#include "base/parse_number.h"
#include "cli/report.h"
#include "cli/source.h"
#include "runtime/textures.h"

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
  if (!defaults.defines.empty() && module.language() != Language::Hlsl) refuse("-D is only for HLSL");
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

/// A texture that is given replaces all the levels of its default.
void fill(std::vector<Assignment>& given, const std::vector<Assignment>& fallbacks) {
  std::set<std::string> names;
  for (const Assignment& assignment : given) names.insert(assignment.name);
  for (const Assignment& fallback : fallbacks) {
    if (!names.contains(fallback.name) && !names.contains(fallback.name.substr(0, fallback.name.find('@'))))
      given.push_back(fallback);
  }
}

double override_value(const Assignment& assignment) {
  if (assignment.value == "true") return 1;
  if (assignment.value == "false") return 0;
  if (const auto number = parse_number<double>(assignment.value)) return *number;
  refuse("--set {}: expected a number, true or false, not '{}'", assignment.name, assignment.value);
}

void check_format(const Binding& binding, const std::string& format) {
  if (!binding.texture)
    refuse("--format {}: {} is not a texture or a typed buffer", binding.name, binding.type->name);
  const TexelFormat* found = concerning("--format " + binding.name, [&] { return &texel_format(format); });
  runtime::check_format(binding, *binding.texture, *found);
}

/// Gives `compile` and `explain` what a run would learn from its arguments.
void assume_arguments(const Options& options, Shader& shader) {
  for (const Assignment& bind : options.settings.binds) {
    if (const Binding& binding = *shader.place(bind.name).binding; !binding.is_sampler())
      refuse("--bind {}: this command takes only samplers, not {}", bind.name, binding.type->name);
  }
  KernelOptions& assumed = shader.kernel_options;
  assumed.mipmapped = options.mipmapped;
  for (const auto& [name, format] : shader.settings.formats) assumed.formats[name] = format;
  for (const Assignment& bind : shader.settings.binds) {
    const auto [binding, level] = shader.place(bind.name);
    if (level != 0) assumed.mipmapped.push_back(binding->name);
    if (!binding->is_sampler()) continue;
    const std::string subject = fmt::format("binding '{}'", bind.name);
    assumed.samplers[bind.name] = concerning(subject, [&] {
      const std::optional<Place> owner = shader.owner_of(bind.value);
      return load_sampler(owner ? shader.bind_of(*owner)->value : bind.value);
    });
  }
}

}  // namespace

std::string Place::name() const {
  return level == 0 ? binding->name : fmt::format("{}@{}", binding->name, level);
}

Module load_module(const std::string& path, const Settings& settings) {
  std::map<std::string, std::string> defines = settings.defines;
  const bool is_hlsl = (settings.language ? settings.language : language_of_file(path)) == Language::Hlsl;
  if (std::error_code error; is_hlsl && std::filesystem::is_regular_file(path, error)) {
    const std::vector<std::string> words =
        comment_words(read_text_file(path, limits::kSourceBytes).value_or(""));
    defines.merge(concerning(comment_in(path), [&] { return parse_settings(words); }).defines);
  }
  Module module = Module::load(path, defines, settings.search_folders, settings.language);
  for (const std::string& warning : module.warnings()) fmt::print(stderr, "{}\n", warning);
  return module;
}

Shader::Shader(const Options& options)
    : module(load_module(options.file, options.settings)), settings(options.settings) {
  const std::string comment = comment_in(module.name());
  Settings defaults = concerning(comment, [&] { return defaults_of(module); });
  fill(settings.entry, defaults.entry);
  kernel_options.entry = module.entry_point(settings.entry.value_or("")).name;

  const auto normalise_names = [&](Settings& some) {
    normalise(some.overrides, "--set", [&](const std::string& key) { return module.override(key).name; });
    normalise(some.binds, "--bind", [&](const std::string& target) { return place(target).name(); });
    normalise(some.formats, "--format", [&](const std::string& target) { return binding(target).name; });
    for (const auto& [name, format] : some.formats) check_format(binding(name), format);
  };
  normalise_names(settings);
  concerning(comment, [&] { normalise_names(defaults); });

  fill(settings.overrides, defaults.overrides);
  fill(settings.formats, defaults.formats);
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
  if (options.command == Command::Compile || options.command == Command::Explain)
    assume_arguments(options, *this);
}

Place Shader::place(const std::string& target) const {
  const size_t sign = target.find('@');
  const Binding& found = binding(target.substr(0, sign));
  if (sign == std::string::npos) return {&found};
  if (!takes_texture(found, "")) refuse("'{}': {} has no levels", target, found.type->name);
  const auto level = parse_number<uint32_t>(target.substr(sign + 1));
  if (!level || *level >= limits::kTextureLevels)
    refuse("'{}': expected a level from 0 to {} after '@'", target, limits::kTextureLevels - 1);
  return {&found, *level};
}

const Assignment* Shader::bind_of(Place wanted) const {
  const auto found = std::ranges::find(settings.binds, wanted.name(), &Assignment::name);
  return found == settings.binds.end() ? nullptr : &*found;
}

std::optional<Place> Shader::owner_of(const std::string& source) const {
  if (!source.starts_with(kSame)) return std::nullopt;
  const Place owner = place(source.substr(kSame.size()));
  const Assignment* bind = bind_of(owner);
  if (!bind || bind->value.starts_with(kSame))
    refuse("'{}' needs '{}' to be bound to data of its own", source, owner.name());
  return owner;
}

std::string Shader::format_of(const Binding& binding) const {
  const auto found = std::ranges::find(settings.formats, binding.name, &Assignment::name);
  return found == settings.formats.end() ? "" : found->value;
}

}  // namespace lanework::cli
