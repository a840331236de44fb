#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/diagnostic.h"
#include "front/hlsl/token.h"

namespace lanework::hlsl {

struct PreprocessorOptions {
  /// Each entry acts as `#define KEY VALUE` before the first line.
  std::map<std::string, std::string> defines;
  /// The directory in which `#include` searches. Without one, nothing is read from disk.
  std::optional<std::string> folder;
  /// In-memory files, by path relative to `folder`. They take precedence over files on disk.
  std::map<std::string, std::string> includes;
  /// More directories to search, after `folder`.
  std::vector<std::string> search_folders;
};

/// The source under one set of macros. There are several only if Unity's `#pragma kernel` defines some.
struct Variant {
  std::vector<std::string_view>
      kernels;                ///< The entry points that the pragma names; empty if it is not used.
  std::vector<Token> tokens;  ///< The last is End.
};

struct Preprocessed {
  /// The main text and every included file. Spans refer to this.
  std::shared_ptr<const Source> source;
  std::vector<Variant> variants;
  std::map<std::string_view, Span> kernel_spans;  ///< Where `#pragma kernel` names each.
  std::vector<Diagnostic> warnings;
  /// The included files. Passing them as `PreprocessorOptions::includes` reproduces the result without
  /// any folder.
  std::map<std::string, std::string> includes;
  /// Keeps the tokens' texts alive.
  std::shared_ptr<const void> spellings;
};

/// Executes directives and expands macros. Errors are thrown as an already rendered Error, since the caller
/// has no Source to render them with yet.
Preprocessed preprocess(std::string name, std::string text, const PreprocessorOptions& options = {});

}  // namespace lanework::hlsl
