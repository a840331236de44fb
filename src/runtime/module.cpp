#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "back/cuda/emit.h"
#include "back/hlsl/emit.h"
#include "back/wgsl/emit.h"
#include "base/file.h"
#include "base/language.h"
#include "base/limits.h"
#include "base/wording.h"
#include "front/hlsl/hlsl.h"
#include "front/tile/tile.h"
#include "front/tile_ir/tile_ir.h"
#include "front/wgsl/wgsl.h"
#include "ir/log.h"
#include "ir/printer.h"
#include "passes/gpu/lower.h"
#include "passes/hlsl/lower.h"
#include "passes/pipeline.h"
#include "passes/wgsl/lower.h"
#include "runtime/recipe.h"
#include "runtime/reflect.h"
#include "runtime/state.h"

namespace lanework {
namespace {

using runtime::refuse;

[[noreturn]] void refuse_size(const std::string& name) {
  throw Error(Error::Kind::InvalidKernel,
              fmt::format("{}: error: the source is larger than the limit of {} MiB", name,
                          limits::kSourceBytes >> 20));
}

[[noreturn]] void refuse_for_memory(const std::string& name) {
  throw Error(Error::Kind::Unavailable, fmt::format("out of memory while reading '{}'", name));
}

/// Renders a limited number of warnings, because each costs a scan of its source line.
std::vector<std::string> render_warnings(const std::vector<Diagnostic>& warnings, const Source& source) {
  constexpr size_t kMostWarnings = 100;
  std::vector<std::string> messages;
  for (size_t count = 0; const Diagnostic& warning : warnings) {
    if (count++ == kMostWarnings) {
      messages.push_back(fmt::format("{}: {} more warnings", source.name(), warnings.size() - kMostWarnings));
      break;
    }
    std::string message = render(warning, source);
    if (std::ranges::count(messages, message) == 0) messages.push_back(std::move(message));
  }
  return messages;
}

void check_exportable(const ir::Module& kernel) {
  if (kernel.log)
    throw CompileError(kernel.log->messages[0].span, "a kernel that prints or asserts cannot be exported");
  for (const ir::Variable* buffer : kernel.buffers()) {
    if (buffer->is_provided())
      throw CompileError(buffer->span, fmt::format("the global '{}' cannot be exported", buffer->name));
  }
}

const EntryPoint& only_entry_point(const Module& module) {
  std::vector<EntryPoint> computes;
  std::ranges::copy_if(module.entry_points(), std::back_inserter(computes),
                       [](const EntryPoint& entry) { return entry.stage == EntryPoint::Stage::Compute; });
  if (computes.empty()) {
    throw Error(Error::Kind::InvalidKernel, fmt::format("{}: error: there is no entry point to run: no "
                                                        "function has WGSL's @compute or HLSL's [numthreads]",
                                                        module.name()));
  }
  if (std::ranges::count(computes, false, &EntryPoint::is_called) == 1)
    std::erase_if(computes, [](const EntryPoint& entry) { return entry.is_called; });
  if (computes.size() > 1) {
    refuse(fmt::format("'{}' has {} compute entry points, {}; name one", module.name(), computes.size(),
                       quoted_list(names_of(computes))));
  }
  return module.entry_point(computes.front().name);
}

}  // namespace

Module::State::State(std::shared_ptr<const Source> text, std::unique_ptr<ir::Program> checked,
                     std::optional<Language> written_in, std::map<std::string, std::string> included)
    : source(std::move(text)),
      language(written_in),
      includes(std::move(included)),
      program(std::move(checked)),
      entry_points(runtime::reflect_entry_points(program->interface())),
      bindings(runtime::reflect_bindings(program->interface())),
      overrides(runtime::reflect_overrides(program->interface())),
      warnings(render_warnings(program->warnings(), *source)) {}

Module Module::from_wgsl(std::string text, std::string name) {
  const ExitDelay delay;
  if (text.size() > limits::kSourceBytes) refuse_size(name);
  const auto source = std::make_shared<const Source>(std::move(name), std::move(text));
  return runtime::reporting_errors(
      *source, [&] { return Module(std::make_shared<State>(source, wgsl::read(source), Language::Wgsl)); });
}

Module Module::from_hlsl(std::string text, std::string name, const HlslOptions& options) try {
  const ExitDelay delay;
  if (text.size() > limits::kSourceBytes) refuse_size(name);
  hlsl::Preprocessed input =
      hlsl::preprocess(name, std::move(text),
                       {options.defines, options.include_folder, options.includes, options.search_folders});
  const std::shared_ptr<const Source> source = input.source;
  std::map<std::string, std::string> includes = std::exchange(input.includes, {});
  return runtime::reporting_errors(*source, [&] {
    return Module(
        std::make_shared<State>(source, hlsl::read(std::move(input)), Language::Hlsl, std::move(includes)));
  });
} catch (const std::bad_alloc&) {
  refuse_for_memory(name);
}

Module Module::from_tile_ir(std::string bytecode, std::string name,
                            const std::map<std::string, std::string>& sources) try {
  const ExitDelay delay;
  if (bytecode.size() > limits::kSourceBytes) refuse_size(name);
  ir::Loaded loaded = tile_ir::read(std::move(bytecode), name, sources);
  return Module(std::make_shared<State>(loaded.source, std::move(loaded.program)));
} catch (const std::bad_alloc&) {
  refuse_for_memory(name);
}

Module Module::from_tiles(std::string name, const std::function<void()>& body, std::source_location where) {
  const ExitDelay delay;
  auto [source, program] = tile::record(std::move(name), body, where);
  return Module(std::make_shared<State>(std::move(source), std::move(program)));
}

Module Module::load(const std::string& path, const std::map<std::string, std::string>& defines,
                    const std::vector<std::string>& search_folders, std::optional<Language> language) try {
  const bool is_bytecode = !language && extension_of(path) == ".tileirbc";
  if (!language) language = language_of_file(path);
  if (!language && !is_bytecode) {
    refuse(fmt::format(
        "cannot load '{}': expected a .wgsl, .hlsl, .hlsli, .comp, .compute or .tileirbc file, or "
        "else to be told its language",
        path));
  }
  if (language != Language::Hlsl && !defines.empty()) {
    refuse(fmt::format("cannot define macros for '{}': {}", path,
                       is_bytecode ? "Tile IR has none" : "WGSL has none, but it has overrides"));
  }
  if (language != Language::Hlsl && !search_folders.empty())
    refuse(fmt::format("cannot search folders for '{}': only HLSL includes files", path));
  if (is_bytecode) {
    std::string bytes(limits::kSourceBytes + 1, '\0');
    bytes.resize(open_for_reading(path).read(bytes.data(), std::ssize(bytes)).gcount());
    return from_tile_ir(std::move(bytes), path);
  }
  std::optional<std::string> text = read_text_file(path, limits::kSourceBytes);
  if (!text) refuse_size(path);
  if (language == Language::Wgsl) return from_wgsl(std::move(*text), path);
  return from_hlsl(std::move(*text), path,
                   {defines, path.substr(0, path.rfind('/') + 1), {}, search_folders});
} catch (const std::bad_alloc&) {
  refuse_for_memory(path);
}

const std::string& Module::name() const { return state_->source->name(); }
std::optional<Language> Module::language() const { return state_->language; }
std::string_view Module::text() const { return state_->source->own_text(); }
const std::map<std::string, std::string>& Module::includes() const { return state_->includes; }
const std::vector<EntryPoint>& Module::entry_points() const { return state_->entry_points; }
const std::vector<Binding>& Module::bindings() const { return state_->bindings; }
const std::vector<Override>& Module::overrides() const { return state_->overrides; }
const std::vector<std::string>& Module::warnings() const { return state_->warnings; }

const EntryPoint& Module::entry_point(std::string_view name) const {
  if (name.empty()) return only_entry_point(*this);
  const auto found = std::ranges::find(entry_points(), name, &EntryPoint::name);
  if (found != entry_points().end()) return *found;
  refuse(fmt::format("'{}' has no entry point '{}'; {}", this->name(), name,
                     offer_choices(name, names_of(entry_points()), "entry points")));
}

const Binding& Module::binding(const Target& target, const EntryPoint& entry) const {
  const auto matches = [&](uint32_t index) {
    return index < bindings().size() && target.matches(bindings()[index]);
  };
  if (const auto first = std::ranges::find_if(entry.bindings, matches); first != entry.bindings.end()) {
    if (target.is_name() || std::none_of(first + 1, entry.bindings.end(), matches)) return bindings()[*first];
    std::vector<std::string> names;
    for (const uint32_t index : entry.bindings) {
      if (matches(index)) names.push_back(bindings()[index].name);
    }
    refuse(fmt::format("'{}' is ambiguous, since {} share that space and number; give a name instead",
                       target.to_string(), quoted_list(names)));
  }
  for (const Binding& binding : bindings()) {
    if (target.matches(binding)) return binding;
  }
  const std::string text = target.to_string();
  std::vector<std::string> known = names_of(bindings());
  if (text.find(':') != std::string::npos) {
    for (size_t i = 0; i < known.size(); ++i) {
      known[i] = fmt::format("{} ({}:{})", known[i], bindings()[i].group, bindings()[i].binding);
    }
  }
  refuse(fmt::format("'{}' has no binding '{}'; {}", name(), text, offer_choices(text, known, "bindings")));
}

const Override& Module::override(std::string_view key) const {
  for (const Override& candidate : overrides()) {
    if (key == candidate.name || (candidate.id && key == std::to_string(*candidate.id))) return candidate;
  }
  refuse(fmt::format("'{}' has no override '{}'; {}", name(), key,
                     offer_choices(key, names_of(overrides()), "overrides")));
}

std::string Module::emit(Format format, const KernelOptions& options) const {
  const ExitDelay delay;
  return runtime::reporting_errors(*state_->source, [&] {
    runtime::Recipe recipe = state_->recipe_for(*this, options);
    recipe.assume_handles(*this, options);
    const bool is_export = format == Format::Wgsl || format == Format::Hlsl;
    ir::Module kernel = is_export
                            ? recipe.program->make_kernel(recipe.entry, recipe.values, {.subgroup_size = 1})
                            : recipe.make_kernel();
    if (is_export) check_exportable(kernel);
    if (format == Format::Hlsl) {
      passes::lower_for_hlsl(kernel);
      return hlsl::back::emit(kernel);
    }
    if (format == Format::Wgsl) {
      passes::lower_for_wgsl(kernel, recipe.handles, state_->language == Language::Hlsl);
      return wgsl::back::emit(kernel);
    }
    if (format == Format::Asm) return runtime::cpu_assembly(std::move(kernel), recipe.options);
    if (format == Format::Cuda) {
      const std::optional<passes::GroupedKernel> grouped =
          passes::lower_for_gpu(kernel, recipe.options, passes::tiles_on_gpu(std::nullopt, recipe.options));
      return cuda::emit(kernel, grouped, recipe.options);
    }
    passes::lower_tiles(kernel, passes::tiles_on_gpu(std::nullopt, recipe.options));
    passes::lower(kernel, recipe.options, passes::Layout::Wgsl);
    return ir::print(kernel);
  });
}

Explanation Module::explain(const KernelOptions& options) const {
  const ExitDelay delay;
  return runtime::reporting_errors(*state_->source, [&] {
    runtime::Recipe recipe = state_->recipe_for(*this, options);
    recipe.assume_handles(*this, options);
    return runtime::cpu_explanation(recipe.make_kernel(), recipe.options);
  });
}

}  // namespace lanework
