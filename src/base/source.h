#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace lanework {

/// The bytes [begin, end) of a source. The default span points nowhere.
struct Span {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool known() const { return end != 0; }
};

/// A user-facing source position. Lines and columns count from 1, and columns are in code points.
struct Position {
  std::string_view file;
  uint32_t line = 1;
  uint32_t column = 1;
};

inline bool starts_code_point(char byte) { return (byte & 0xC0) != 0x80; }

/// Maps a preprocessed text back to its files. The text holds the main file first, then each included file.
struct Provenance {
  /// Consecutive lines of one file, up to the next stretch.
  struct Stretch {
    uint32_t begin = 0;
    uint32_t file = 0;  ///< An index into `files`.
    uint32_t first_line = 1;
    Span inclusion;  ///< The `#include` that brought it in, if one did.
  };

  struct MacroUse {
    Span use;
    Span name;  ///< In the macro's definition.
  };

  bool is_hlsl = false;
  uint32_t own_bytes = 0;
  std::vector<std::string> files;
  std::vector<Stretch> stretches;  ///< In order, and the first begins at 0.
  std::vector<MacroUse> macro_uses;
};

/// A kernel's UTF-8 text, and the name shown for it in messages.
class Source {
 public:
  Source(std::string name, std::string text);
  /// Takes preprocessed text. As in C, only CR and LF end a line.
  Source(std::string text, Provenance provenance);

  const std::string& name() const { return provenance_.files.front(); }
  std::string_view text() const { return text_; }
  std::string_view text(Span span) const { return text().substr(span.begin, span.end - span.begin); }
  /// Returns the main file's text, without the included files.
  std::string_view own_text() const { return text({0, provenance_.own_bytes}); }
  const Provenance& provenance() const { return provenance_; }
  const Provenance::Stretch& stretch_at(uint32_t offset) const;

  Position position(uint32_t offset) const;
  /// Returns the position at which a line starts. `number` is as `line_of` returns it.
  Position position_of_line(uint32_t number) const { return position(line(number).begin); }

  /// These line numbers run through the whole text, included files too. They are unique, but not user-facing.
  uint32_t line_of(uint32_t offset) const;
  uint32_t line_count() const { return static_cast<uint32_t>(lines_.size()); }
  /// A line without its line break.
  Span line(uint32_t number) const { return lines_[number - 1]; }

 private:
  std::string text_;
  Provenance provenance_;
  std::vector<Span> lines_;
};

}  // namespace lanework
