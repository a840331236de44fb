#include "runtime/cpu/compile.h"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "back/llvm/emit.h"
#include "base/error.h"
#include "base/process_exit.h"
#include "ir/dump.h"
#include "runtime/cpu/plugin_loader.h"
#include "runtime/cpu/workers.h"
#include "runtime/profile.h"

namespace lanework::cpu {
namespace {

/// The start of a cache entry. An object file follows it.
struct ArtifactHeader {
  llvm::KernelLayout layout;
  uint64_t word_count = 0;
  std::array<passes::UniformWord, kMostKnownWords> words{};
};

std::string generate(const passes::CpuSource& source, const llvm::EmittedModule& emitted,
                     const llvm::Target& target, llvm::Toolchain::Output output) {
  return checked_by_llvm([&] {
    return ir::compile_dumped(source.module, emitted.layout.is_fast != 0 ? "fast.ll" : "general.ll",
                              emitted.text, "LLVM",
                              [&] { return toolchain().compile(emitted.text, target, output); });
  });
}

}  // namespace

std::string checked_by_llvm(const std::function<std::string()>& work) {
  try {
    return work();
  } catch (const Error&) {
    throw;
  } catch (const std::runtime_error& failure) {
    internal_error(fmt::format("LLVM refused a kernel: {}", failure.what()));
  }
}

passes::VectorUnit vector_unit(const llvm::Target& target) {
  const std::string features = target.features + ",";
  const auto has = [&](std::string_view name) {
    return features.find(fmt::format("+{},", name)) != std::string::npos;
  };
  if (!target.triple.starts_with("x86")) return {.lanes = 4, .registers = 32};
  if (has("avx512f"))
    return {.lanes = 16,
            .registers = 32,
            .has_vnni = has("avx512vnni") && has("avx512vl"),
            .has_masked_halves = target.has_masked_halves,
            .has_bf16_dots = target.has_bf16_dots};
  return {.lanes = has("avx2") ? 8U : 4U, .registers = 16, .has_fma = has("fma"), .has_vnni = has("avxvnni")};
}

std::string assembly_of(ir::Module module, const ir::CompileOptions& options, const llvm::Target& target) {
  const passes::CpuKernel kernel = passes::lower_for_cpu(std::move(module), options, vector_unit(target));
  const auto text_of = [&](const passes::CpuVersion& version) {
    return generate(kernel.source, llvm::emit_version(kernel.source, version), target,
                    llvm::Toolchain::Output::Assembly);
  };
  std::string text = text_of(kernel.usual());
  for (const char letter : kernel.fast ? text_of(kernel.general) : "") {
    text += letter;
    if (text.ends_with(".L")) text += "general.";  // The two parts use the same local label names.
  }
  return text;
}

VersionCompiler::VersionCompiler(ir::Module whole, const ir::CompileOptions& options, llvm::Target target,
                                 std::string toolchain_key, runtime::ArtifactCache cache)
    : label_(runtime::label_of(whole)),
      has_tiles_(whole.has_tiles()),
      options_(options),
      target_(std::move(target)),
      toolchain_key_(std::move(toolchain_key)),
      cache_(std::move(cache)),
      whole_(std::move(whole)) {}

Version VersionCompiler::first(Drafting& drafting) const {
  const ExitDelay delay;
  const std::string artifact = cache_(
      toolchain_key_, [&] { return !has_tiles_ && drafting.takes_next() ? "" : build(Kind::Usual, {}); });
  return artifact.empty() ? load(Kind::Draft, {}) : link(artifact, Kind::Usual, /*is_specialised=*/false);
}

Version VersionCompiler::load(Kind kind, std::span<const passes::KnownWord> known) const {
  const ExitDelay delay;
  std::string key = toolchain_key_ + (kind == Kind::Fallback ? " fallback"
                                      : kind == Kind::Draft  ? " draft"
                                                             : "");
  for (const auto& [word, value] : known) key += fmt::format(" {}:{}={}", word.slot, word.offset, value);
  return link(cache_(key, [&] { return build(kind, known); }), kind, !known.empty());
}

Version VersionCompiler::link(const std::string& artifact, Kind kind, bool is_specialised) const {
  ArtifactHeader header;
  std::memcpy(&header, artifact.data(), sizeof header);
  const char* symbol = header.layout.is_fast != 0 ? llvm::kFastSymbol : llvm::kGeneralSymbol;
  Version version{LoadedCode(std::string_view(artifact).substr(sizeof header), symbol),
                  header.layout,
                  {header.words.begin(), header.words.begin() + static_cast<ptrdiff_t>(header.word_count)},
                  kind == Kind::Draft};
  runtime::name_code(version.code.from_entry(),
                     fmt::format("{} ({}{})", label_, version.is_draft ? "draft" : symbol,
                                 is_specialised ? ", specialised" : ""));
  return version;
}

std::string VersionCompiler::build(Kind kind, std::span<const passes::KnownWord> known) const {
  ArtifactHeader header;
  llvm::EmittedModule emitted;
  const auto emit = [&] {
    const std::scoped_lock lock(mutex_);
    if (!source_) {
      ensure(whole_.has_value(), "a kernel could not be lowered");
      source_ = passes::prepare_for_cpu(*std::exchange(whole_, std::nullopt), options_, vector_unit(target_));
    }
    emitted = llvm::emit_version(*source_, kind == Kind::Usual ? passes::usual_version(*source_, known)
                                                               : passes::fallback_version(*source_, known));
    // A tile kernel has its variants instead.
    if (kind == Kind::Fallback || !known.empty() || has_tiles_) return;
    for (const passes::UniformWord word : passes::words_that_matter(source_->module)) {
      if (header.word_count < header.words.size()) header.words[header.word_count++] = word;
    }
  };
  // Load LLVM in parallel, since that takes as long as lowering most kernels.
  run_both(toolchain, emit);
  header.layout = emitted.layout;
  using Output = llvm::Toolchain::Output;
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) +
         generate(*source_, emitted, target_, kind == Kind::Draft ? Output::Draft : Output::Object);
}

}  // namespace lanework::cpu
