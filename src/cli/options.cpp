#include "cli/options.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <functional>

#include "base/parse_number.h"
#include "base/wording.h"
#include "cli/report.h"

namespace lanework::cli {
namespace {

using Take = std::function<void(const std::string&)>;

/// Adds an option that takes one value per occurrence. Errors from `take` are prefixed with the option's
/// name.
CLI::Option* add(CLI::App& app, const std::string& name, const std::string& form, const std::string& help,
                 Take take) {
  const auto take_each = [name, take = std::move(take)](const CLI::results_t& values) {
    for (const std::string& value : values) concerning(name, [&] { take(value); });
    return true;
  };
  return app.add_option(name, take_each, help)->type_name(form)->take_all();
}

Take text_into(std::optional<std::string>& place) {
  return [&place](const std::string& text) { place = text; };
}

template <typename Number>
Take number_into(std::optional<Number>& place, Number least) {
  return [&place, least](const std::string& text) {
    place = parse_number<Number>(text);
    if (!place || *place < least) {
      refuse("expected a whole number from {} to {}, not '{}'", least, std::numeric_limits<Number>::max(),
             text);
    }
  };
}

void add_assignments(CLI::App& app, const std::string& name, const std::string& form, const std::string& help,
                     std::vector<Assignment>& list) {
  add(app, name, form, help, [&list, form](const std::string& text) {
    const size_t sign = text.find('=');
    if (sign == std::string::npos || sign == 0 || sign + 1 == text.size())
      refuse("expected {}, not '{}'", form, text);
    list.push_back({text.substr(0, sign), text.substr(sign + 1)});
  });
}

/// Parses X[,Y[,Z]]. Omitted axes are set to `left_out`.
Id parse_axes(const std::string& text, uint32_t left_out) {
  Id counts{left_out, left_out, left_out};
  size_t begin = 0;
  for (uint32_t& count : counts) {
    const size_t comma = text.find(',', begin);
    const auto number = parse_number<uint32_t>(CLI::detail::trim_copy(text.substr(begin, comma - begin)));
    if (!number) break;
    count = *number;
    if (comma == std::string::npos) return counts;
    begin = comma + 1;
  }
  refuse("expected X[,Y[,Z]] in whole numbers up to {}, not '{}'", UINT32_MAX, text);
}

double parse_seconds(const std::string& text) {
  const auto seconds = parse_number<double>(text);
  if (!seconds || !(*seconds > 0)) refuse("expected a positive number of seconds, not '{}'", text);
  return *seconds;
}

std::optional<Format> parse_format(const std::string& text) {
  if (text == "object") return std::nullopt;
  if (text == "wgsl") return Format::Wgsl;
  if (text == "hlsl") return Format::Hlsl;
  if (text == "cuda") return Format::Cuda;
  if (text == "ir") return Format::Ir;
  if (text == "asm") return Format::Asm;
  refuse("'{}' is not supported; expected object, wgsl, hlsl, cuda, ir or asm", text);
}

Take text_onto(std::vector<std::string>& list) {
  return [&list](const std::string& text) { list.push_back(text); };
}

void add_source_settings(CLI::App& app, Settings& settings) {
  add(app, "--language", "wgsl|hlsl", "The shader's language (default: by its extension)",
      [&](const std::string& text) {
        if (text != "wgsl" && text != "hlsl") refuse("expected wgsl or hlsl, not '{}'", text);
        settings.language = text == "wgsl" ? Language::Wgsl : Language::Hlsl;
      });
  add(app, "-I", "FOLDER", "Also look here for the files that HLSL includes",
      text_onto(settings.search_folders));
  add(app, "-D", "NAME[=VALUE]", "Define a macro of HLSL (default: as 1)", [&](const std::string& text) {
    const size_t sign = text.find('=');
    settings.defines[text.substr(0, sign)] = sign == std::string::npos ? "1" : text.substr(sign + 1);
  });
}

void add_kernel_settings(CLI::App& app, Settings& settings) {
  add_source_settings(app, settings);
  add(app, "--entry", "NAME", "The entry point, if there are several", text_into(settings.entry));
  add_assignments(app, "--set", "OVERRIDE=VALUE", "Set an override, by name or id", settings.overrides);
  app.add_flag("--strict", settings.strict, "Never fuse a multiply with an add");
  add(app, "--subgroup-size", "N", "A power of two from 4 to 128 (default: 32)",
      number_into(settings.subgroup_size, 0U));
  add(app, "--lanes", "N", "Invocations that share a vector on cpu (default: chosen)",
      number_into(settings.lanes, 0U));
  add_assignments(app, "--format", "TARGET=FORMAT", "The format of a texture or a typed buffer",
                  settings.formats);
}

/// For a command that compiles a kernel with no data to look at.
void add_assumptions(CLI::App& app, Options& options) {
  add_kernel_settings(app, options.settings);
  add_assignments(app, "--bind", "TARGET=SAMPLER", "Compile for this sampler, as JSON",
                  options.settings.binds);
  add(app, "--mipmapped", "TARGET", "Compile for a texture with several levels",
      text_onto(options.mipmapped));
}

void add_run_settings(CLI::App& app, Settings& settings) {
  add(app, "--device", "NAME", "cpu (the default), cuda or interp", text_into(settings.device));
  add(app, "--workgroups", "X[,Y[,Z]]", "How many workgroups to dispatch", [&](const std::string& text) {
    const auto [x, y, z] = parse_axes(text, 1);
    settings.workgroups = {x, y, z};
  });
  add_assignments(app, "--bind", "TARGET=SOURCE", "Give a binding its data", settings.binds);
  add_assignments(app, "--save", "TARGET=FILE", "Write a binding to a .npy, .bin or .png file",
                  settings.saves);
  add(app, "--print", "TARGET", "Print a binding as JSON", text_onto(settings.prints));
  add(app, "--seed", "N", "The seed of random:N (default: 0)", number_into(settings.seed, uint64_t{0}));
  add(app, "--threads", "N", "Use at most N threads (default: every core)",
      number_into(settings.threads, 0U));
  add(app, "--timeout", "SECONDS", "Stop a dispatch that takes longer",
      [&](const std::string& text) { settings.timeout = parse_seconds(text); });
  add_kernel_settings(app, settings);
}

constexpr const char* kRunFooter = R"(TARGET is a variable's name, or GROUP:BINDING.
SOURCE is a .npy, .bin or .json file; zeros:N or random:N, for N elements of the run-time sized array;
same:TARGET, for the buffer of another binding; or JSON, as in params='{"width": 640, "scale": [1, 2]}'.
A texture takes a .png or .npy file, zeros:WxH or random:WxH, and TARGET@1 is its next level.
A sampler takes JSON, as in s='{"filter": "linear", "addressMode": "repeat"}'.
A comment such as "// lanework: --workgroups 8 --bind x=random:512" in the shader gives defaults.)";

void add_commands(CLI::App& app, Options& options) {
  const auto command = [&](Command which, const char* name, const char* help) -> CLI::App& {
    return *app.add_subcommand(name, help)
                ->callback([&options, which] { options.command = which; })
                ->footer("");
  };
  const auto command_on_file = [&](Command which, const char* name, const char* help) -> CLI::App& {
    CLI::App& made = command(which, name, help);
    made.add_option("FILE", options.file, "A shader in WGSL or HLSL, or a .tileirbc file")
        ->required()
        ->type_name("");
    return made;
  };

  CLI::App& run = command_on_file(Command::Run, "run", "Run a kernel");
  CLI::App& bench = command_on_file(Command::Bench, "bench", "Time a kernel and its compilation");
  CLI::App& check =
      command_on_file(Command::Check, "check", "Look for races, overruns and other faults in a run");
  CLI::App& trace = command_on_file(Command::Trace, "trace", "Show the lines and values of one invocation");
  for (CLI::App* runner : {&run, &bench, &check, &trace}) {
    add_run_settings(*runner, options.settings);
    runner->footer(kRunFooter)->add_flag("--no-cache", options.no_cache, "Leave the kernel cache alone");
  }
  add(bench, "--runs", "N", "Time exactly N dispatches", number_into(options.runs, 1U));
  bench.add_flag("--json", options.json, "Report as JSON");
  bench.add_flag("--check", options.times_check, "Time checks instead of dispatches");
  check.add_flag("--json", options.json, "Report as JSON");
  add(check, "--baseline", "FILE", "Accept the findings that this file has", text_into(options.baseline));
  add(check, "--write-baseline", "FILE", "Record the findings in this file",
      text_into(options.write_baseline));
  add(check, "--sarif", "FILE", "Also write the findings as SARIF", text_into(options.sarif));
  add(check, "--schedules", "N", "Compare the results under N other legal orders",
      number_into(options.schedules, 0U));
  add(trace, "--invocation", "X[,Y[,Z]]", "The global id of the invocation to follow",
      [&](const std::string& text) { options.invocation = parse_axes(text, 0); })
      ->required();
  add(trace, "--line", "N", "Show only this line", number_into(options.line, 1U));

  CLI::App& validate = command(Command::Validate, "validate", "Check that shaders are valid");
  validate.add_option("FILE", options.files, "Shaders in WGSL or HLSL, or .tileirbc files")
      ->required()
      ->type_name("");
  add_source_settings(validate, options.settings);

  CLI::App& reflect =
      command_on_file(Command::Reflect, "reflect", "List a shader's entry points, bindings and overrides");
  add_source_settings(reflect, options.settings);
  reflect.add_flag("--json", options.json, "Report as JSON");

  CLI::App& explain = command_on_file(Command::Explain, "explain", "Show how each line compiles for the cpu");
  add_assumptions(explain, options);
  explain.add_flag("--json", options.json, "Report as JSON");

  CLI::App& compile =
      command_on_file(Command::Compile, "compile", "Write a kernel as an object, or in another language");
  add(compile, "--to", "object|wgsl|hlsl|cuda|ir|asm", "What to write", [&](const std::string& text) {
    options.format = parse_format(text);
  })->required();
  add(compile, "-o,--output", "FILE", "Where to write (default: standard output)", text_into(options.output));
  add(compile, "--name", "NAME", "An object's C function (default: as its file)", text_into(options.name));
  add(compile, "--target", "TARGET[,...]",
      "x86-64, sse2, avx2, avx512 or aarch64 (default: this architecture)", [&](const std::string& text) {
        for (const std::string& target : CLI::detail::split(text, ','))
          options.targets.push_back(CLI::detail::trim_copy(target));
      });
  add(compile, "--depfile", "FILE", "Also list the files that were read, as a rule of Make's",
      text_into(options.depfile));
  add_assumptions(compile, options);

  command(Command::Devices, "devices", "List the devices, and why any is absent");
}

/// Throws an error for the first unrecognised argument, if there is one.
void refuse_extras(const CLI::App& app) {
  std::vector<std::string> extras = app.remaining();
  std::erase(extras, "--");
  if (extras.empty()) return;
  const std::string& word = extras.front();
  std::vector<std::string> known;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    }
    const std::string name = word.substr(0, word.find('='));
    refuse("unknown option '{}'; {}", name, offer_choices(name, known, "options"));
  }
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  if (known.empty()) refuse("unexpected argument '{}'", word);
  refuse("unknown command '{}'; {}", word, offer_choices(word, known, "commands"));
}

}  // namespace

std::optional<Options> parse_command_line(int count, char** words) {
  constexpr size_t kHelpColumn = 34;
  Options options;
  CLI::App app("Runs WGSL and HLSL compute kernels at native speed, on the CPU or an NVIDIA GPU.",
               "lanework");
  app.get_formatter()->column_width(kHelpColumn);
  app.allow_extras()->require_subcommand(0, 1);
  app.set_version_flag("--version", fmt::format("lanework {}", version()), "Print the version and exit");
  app.footer("Exit status: 0 fine; 1 the kernel is at fault; 2 the call or the machine is.");
  add_commands(app, options);
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    refuse("{}; see --help", error.what());
  }
  refuse_extras(app);
  if (app.get_subcommands().empty()) refuse("expected a command\n\n{}", app.help());
  refuse_extras(*app.get_subcommands().front());
  return options;
}

Settings parse_settings(std::vector<std::string> words) {
  Settings settings;
  CLI::App app;
  app.allow_extras()->set_help_flag();
  add_run_settings(app, settings);
  std::ranges::reverse(words);  // CLI11 expects them in reverse order.
  try {
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    refuse("{}", error.what());
  }
  refuse_extras(app);
  if (!settings.search_folders.empty()) refuse("it can name no folder, so it cannot hold -I");
  if (settings.language) refuse("it cannot hold --language");
  return settings;
}

}  // namespace lanework::cli
