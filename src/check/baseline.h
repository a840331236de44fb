// The file of accepted findings. docs/check.md gives its format.
#pragma once

#include <filesystem>
#include <map>

#include "lanework/check.h"

namespace lanework::check {

class Baseline {
 public:
  /// Throws an Error that names the place, if the file is absent or damaged.
  static Baseline read(const std::string& path);
  /// The same, but an absent file gives an empty baseline.
  static Baseline read_or_start(const std::string& path);

  bool accepts(const std::string& shader, const std::string& entry, const Finding& finding) const;

  /// Makes a kernel's entries lapse, unless they are recorded again.
  void retire(const std::string& shader, const std::string& entry);
  void record(const std::string& shader, const std::string& entry, const Finding& finding);
  void write() const;

 private:
  struct Identity {
    std::string shader;
    std::string entry;
    std::string kind;
    std::string variable;
    std::vector<std::string> bare_code;  ///< Without spaces, and sorted.

    auto operator<=>(const Identity&) const = default;
  };

  struct Entry {
    std::vector<std::string> code;
    uint32_t count = 0;
    std::string note;
  };

  explicit Baseline(std::string path);
  /// A file's path from the baseline's folder, or a label as it is.
  std::string name_of(const std::string& shader) const;
  Identity identity_of(const std::string& shader, const std::string& entry, const Finding& finding) const;
  void read_entry(std::string_view line);

  std::string path_;
  std::filesystem::path folder_;
  std::map<Identity, Entry> entries_;
};

}  // namespace lanework::check
