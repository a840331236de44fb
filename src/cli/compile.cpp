#include <algorithm>
#include <filesystem>
#include <list>
#include <system_error>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/shader.h"
#include "cli/source.h"

namespace lanework::cli {
namespace {

namespace fs = std::filesystem;

struct Output {
  std::string role;
  std::string path;
  std::string contents;
};

/// The shader, and the other files that went into its code.
std::vector<std::string> inputs_of(const Options& options, const Shader& shader) {
  std::vector<std::string> inputs{options.file};
  for (const auto& [path, text] : shader.module.includes()) {
    const fs::path file = fs::path(options.file).parent_path() / path;
    if (std::error_code error; fs::is_regular_file(file, error)) inputs.push_back(file);
  }
  for (const Assignment& bind : options.settings.binds) {
    if (names_file(bind.value)) inputs.push_back(bind.value);
  }
  return inputs;
}

std::string escaped_for_make(const std::string& path) {
  std::string text;
  for (const char letter : path) {
    if (letter == ' ' || letter == '#' || letter == ':') text += '\\';
    if (letter == '$') text += '$';
    text += letter;
  }
  return text;
}

/// Each input but the first also gets an empty rule, so that Make goes on once that file is gone.
std::string make_rule(const std::string& output, const std::vector<std::string>& inputs) {
  std::string rule = escaped_for_make(output) + ":";
  std::string empty_rules;
  for (const std::string& input : inputs) {
    // CMake drops `link/..` from a path, though that is not where it leads.
    const fs::path file = fs::absolute(input);
    const std::string path = escaped_for_make(fs::weakly_canonical(file.parent_path()) / file.filename());
    rule += " \\\n  " + path;
    if (&input != inputs.data()) empty_rules += "\n" + path + ":\n";
  }
  return rule + "\n" + empty_rules;
}

void check_paths(const std::vector<Output>& outputs, const std::vector<std::string>& inputs) {
  for (const Output& output : outputs) {
    for (const std::string& input : inputs) {
      if (std::error_code error; !fs::equivalent(output.path, input, error)) continue;
      refuse("{} would overwrite {}, '{}'", output.role,
             &input == inputs.data() ? "the shader" : "an input of the shader", input);
    }
    for (const Output* earlier = outputs.data(); earlier != &output; ++earlier) {
      if (are_one_file(earlier->path, output.path))
        refuse("{} and {} are both '{}'", earlier->role, output.role, output.path);
    }
    AtomicFile::check(output.path);
  }
}

/// The user did not name the header, so it may replace only an earlier one.
void check_replaceable(const Output& header) {
  std::error_code error;
  if (!fs::is_regular_file(header.path, error) || fs::is_empty(header.path, error)) return;
  const std::string_view mark = std::string_view(header.contents).substr(0, header.contents.find(" from "));
  std::string start(mark.size(), '\0');
  open_for_reading(header.path).read(start.data(), std::ssize(start));
  if (start != mark) refuse("the header would overwrite '{}', which lanework did not write", header.path);
}

/// No file is replaced before all are written.
void write_all(const std::vector<Output>& outputs) {
  std::list<AtomicFile> files;
  for (const Output& output : outputs) files.emplace_back(output.path).write(output.contents);
  for (AtomicFile& file : files) file.commit();
}

void check_options(const Options& options, bool has_file) {
  if (options.format && options.name) refuse("--name is only for --to object");
  if (options.format && !options.targets.empty()) refuse("--target is only for --to object");
  if (options.depfile && !has_file) refuse("--depfile needs -o FILE");
  if (!options.format && (!has_file || is_stream(*options.output)))
    refuse("--to object needs -o with a plain file, such as kernel.o, since the header goes beside it");
}

}  // namespace

void compile(const Options& options) {
  const bool has_file = options.output && *options.output != "-";
  check_options(options, has_file);
  const Shader shader(options);
  if (!has_file) return fmt::print("{}", shader.module.emit(*options.format, shader.kernel_options));

  const fs::path path = *options.output;
  const std::vector<std::string> inputs = inputs_of(options, shader);
  std::vector<Output> outputs{{"-o", path}};
  if (!options.format) outputs.push_back({"the header", fs::path(path).replace_extension(".h")});
  if (const auto& depfile = options.depfile)
    outputs.push_back({"--depfile", *depfile == "-" ? "/dev/stdout" : *depfile, make_rule(path, inputs)});
  check_paths(outputs, inputs);
  if (options.format) {
    outputs[0].contents = shader.module.emit(*options.format, shader.kernel_options);
  } else {
    Object object = shader.module.emit_object({options.name.value_or(path.stem()), options.targets},
                                              shader.kernel_options);
    outputs[0].contents = std::move(object.code);
    outputs[1].contents = std::move(object.header);
    check_replaceable(outputs[1]);
  }
  write_all(outputs);
}

}  // namespace lanework::cli
