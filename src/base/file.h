// Files as users give them. Every failure is an InvalidCall error that names the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lanework {

/// Such as ".wgsl", in lower case.
std::string extension_of(std::string_view path);

std::ifstream open_for_reading(const std::string& path);

/// A text file as UTF-8 with no byte order mark; a mark may announce UTF-16 or UTF-32. Empty if the text is
/// longer than the limit.
std::optional<std::string> read_text_file(const std::string& path, uint64_t limit);

/// Replaces a file whole or not at all. What cannot be replaced, such as a pipe, is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

  /// Fails now if the path could not be written later.
  static void check(const std::string& path);
  /// For a program, as it starts: a signal that ends it leaves no unfinished file behind.
  static void clean_up_on_signals();

 private:
  std::string path_;
  std::string destination_;  ///< With links followed.
  std::string temporary_;    ///< Empty once committed, or if the file is written directly.
  int descriptor_ = -1;
};

}  // namespace lanework
