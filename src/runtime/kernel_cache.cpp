// An entry is the file SHARD/NAME, where NAME is the hash of its key and SHARD is that hash's first digit. It
// holds the hash of its name and its payload, then the payload. Each shard gets an equal part of the
// capacity, so that making room looks at few files.
#include "runtime/kernel_cache.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <xxhash.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <vector>

#include "base/file.h"
#include "ir/dump.h"
#include "runtime/build_id.h"

namespace lanework::runtime {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kUserCapacity = 256 << 20;
constexpr uint64_t kShards = 16;
constexpr uint64_t kDiskBlock = 4096;
constexpr size_t kHashDigits = 32;

std::string hash(std::string_view bytes) {
  const XXH128_hash_t value = XXH3_128bits(bytes.data(), bytes.size());
  return fmt::format("{:016x}{:016x}", value.high64, value.low64);
}

std::string checksum(const fs::path& entry, std::string_view payload) {
  return hash(entry.filename().string() + hash(payload));
}

std::optional<std::string> load(const fs::path& entry, uint64_t largest) {
  std::error_code error;
  const uint64_t size = fs::file_size(entry, error);
  if (error || size < kHashDigits || size > largest) return std::nullopt;
  std::string stored(kHashDigits, '\0');
  std::string payload(size - kHashDigits, '\0');
  std::ifstream file(entry, std::ios::binary);
  file.read(stored.data(), std::ssize(stored)).read(payload.data(), std::ssize(payload));
  if (!file || stored != checksum(entry, payload)) return std::nullopt;
  fs::last_write_time(entry, fs::file_time_type::clock::now(), error);
  return payload;
}

void store(const fs::path& entry, std::string_view payload) {
  const fs::path shard = entry.parent_path();
  fs::create_directories(shard.parent_path());
  mkdir(shard.c_str(), S_IRWXU);  // Entries are machine code, so only the user may access them.
  AtomicFile file(entry);
  file.write(checksum(entry, payload));
  file.write(payload);
  file.commit();
}

void shrink(const fs::path& shard, uint64_t capacity) {
  struct File {
    fs::path path;
    fs::file_time_type used;
    uint64_t size;
  };
  std::vector<File> files;
  std::error_code error;  // Another process may be removing the same files.
  for (const fs::directory_entry& file : fs::directory_iterator(shard)) {
    const uint64_t size = file.file_size(error);
    if (!error) files.push_back({file, file.last_write_time(error), std::max(size, kDiskBlock)});
  }
  std::ranges::sort(files, std::greater(), &File::used);
  uint64_t total = 0;
  for (const File& file : files) {
    total += file.size;
    if (total > capacity) fs::remove(file.path, error);
  }
}

/// Reads a folder from an environment variable. A relative path is ignored, as the XDG specification
/// requires.
std::optional<fs::path> folder_in(const char* variable) {
  const char* value = std::getenv(variable);
  if (value == nullptr || value[0] != '/') return std::nullopt;
  return value;
}

}  // namespace

std::optional<KernelCache> KernelCache::of_user() {
  static const std::string compiler = build_id(&kShards);
  std::optional<fs::path> base = folder_in("XDG_CACHE_HOME");
  if (const auto home = folder_in("HOME"); home && !base) base = *home / ".cache";
  if (!base || compiler.empty() || ir::Dump::is_asked_for()) return std::nullopt;
  return KernelCache(*base / "lanework" / "kernels", kUserCapacity, compiler);
}

std::string KernelCache::get(std::initializer_list<std::string_view> key,
                             const std::function<std::string()>& build) const {
  std::string hashes = hash(compiler_);
  for (const std::string_view part : key) hashes += hash(part);
  const std::string name = hash(hashes);
  const fs::path entry = folder_ / name.substr(0, 1) / name;
  const uint64_t shard_capacity = capacity_ / kShards;
  if (std::optional<std::string> payload = load(entry, shard_capacity)) return std::move(*payload);

  std::string payload = build();
  if (payload.empty() || kHashDigits + payload.size() > shard_capacity) return payload;
  try {
    store(entry, payload);
    shrink(entry.parent_path(), shard_capacity);
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch)
    // A full or read-only disk only costs time.
  }
  return payload;
}

}  // namespace lanework::runtime
