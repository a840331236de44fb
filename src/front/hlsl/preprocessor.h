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
};

struct Preprocessed {
  /// The main text and every included file. Spans refer to this.
  std::shared_ptr<const Source> source;
  /// The last token is End.
  std::vector<Token> tokens;
  std::vector<Diagnostic> warnings;
  /// The included files. Passing them as `PreprocessorOptions::includes` reproduces the result without
  /// `folder`.
  std::map<std::string, std::string> includes;
  /// Keeps the tokens' texts alive.
  std::shared_ptr<const void> spellings;
};

/// Executes directives and expands macros. Errors are thrown as an already rendered Error, since the caller
/// has no Source to render them with yet.
Preprocessed preprocess(std::string name, std::string text, const PreprocessorOptions& options = {});

}  // namespace lanework::hlsl
