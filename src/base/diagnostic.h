#pragma once

#include <exception>
#include <string>
#include <vector>

#include "base/source.h"

namespace lanework {

enum class Severity : uint8_t { Error, Warning, Info };

/// A second place that explains a diagnostic, such as an earlier declaration.
struct Label {
  Span span;
  std::string text;
};

struct Diagnostic {
  Severity severity = Severity::Error;
  Span span;
  std::string message;
  std::vector<Label> labels;
  std::vector<std::string> notes;
};

/// `file:line:column: error: message`, the line (an excerpt of a long one) and a caret; then labels and
/// notes.
std::string render(const Diagnostic& diagnostic, const Source& source);

/// An error in the kernel. The public API renders it into an Error, since only that layer has the source.
struct CompileError : std::exception {
  explicit CompileError(Diagnostic found) : diagnostic(std::move(found)) {}
  CompileError(Span span, std::string message) : diagnostic{.span = span, .message = std::move(message)} {}

  const char* what() const noexcept override { return diagnostic.message.c_str(); }

  Diagnostic diagnostic;
};

}  // namespace lanework
