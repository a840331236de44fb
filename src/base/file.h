// Reading and writing of user-supplied paths. Every failure is an InvalidCall error that names the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace lanework {

/// Returns a path's extension in lower case, such as ".wgsl".
std::string extension_of(std::string_view path);

/// Whether two paths lead to one file, which need not exist.
bool are_one_file(const std::string& a, const std::string& b);

/// Whether a path is a pipe, a device, or an open descriptor such as /dev/stdout.
bool is_stream(const std::string& path);

std::ifstream open_for_reading(const std::string& path);

/// Reads a text file and returns it as UTF-8 with no byte order mark. A byte order mark selects UTF-16 or
/// UTF-32 input. Returns nullopt if the text is longer than `limit` bytes.
std::optional<std::string> read_text_file(const std::string& path, uint64_t limit);

/// Replaces a file atomically, by renaming a temporary. A stream is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

  /// Throws if the path is not writable, so that a caller can fail before doing long work.
  static void check(const std::string& path);
  /// Installs handlers that delete the temporary files on a fatal signal. Call it at the start of `main`.
  static void clean_up_on_signals();

 private:
  std::string path_;
  std::string destination_;  ///< With links followed.
  std::string temporary_;    ///< Empty once committed, or if the file is written directly.
  int descriptor_ = -1;
};

}  // namespace lanework
