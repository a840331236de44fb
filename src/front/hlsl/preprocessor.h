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
  /// As `#define KEY VALUE`, before the first line.
  std::map<std::string, std::string> defines;
  /// Where the text's own `#include`s are looked for. Without one, nothing is read from disk.
  std::optional<std::string> folder;
  /// Texts that `#include` finds first, by their paths from that folder.
  std::map<std::string, std::string> includes;
};

struct Preprocessed {
  /// The text and all that it includes. Spans refer to this.
  std::shared_ptr<const Source> source;
  /// The last is End.
  std::vector<Token> tokens;
  std::vector<Diagnostic> warnings;
  /// What was included. Given as `PreprocessorOptions::includes`, it makes the folder needless.
  std::map<std::string, std::string> includes;
  /// Keeps the tokens' texts alive.
  std::shared_ptr<const void> spellings;
};

/// Obeys directives and expands macros. A fault is thrown as a finished Error, since the caller has no Source
/// to render it with yet.
Preprocessed preprocess(std::string name, std::string text, const PreprocessorOptions& options = {});

}  // namespace lanework::hlsl
