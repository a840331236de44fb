#include "base/file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <iconv.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "lanework/error.h"

namespace lanework {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

[[noreturn]] void fail(std::string_view verb, const std::string& path, int number = errno) {
  throw Error(Error::Kind::InvalidCall,
              fmt::format("cannot {} '{}': {}", verb, path, std::generic_category().message(number)));
}

struct Encoding {
  std::string_view mark;
  const char* name;
  uint32_t unit_bytes;
};

// UTF-32 comes first, since its little-endian mark begins with UTF-16's.
constexpr std::array kEncodings = {
    Encoding{"\xFF\xFE\0\0"sv, "UTF-32LE", 4}, Encoding{"\0\0\xFE\xFF"sv, "UTF-32BE", 4},
    Encoding{"\xFF\xFE"sv, "UTF-16LE", 2},     Encoding{"\xFE\xFF"sv, "UTF-16BE", 2},
    Encoding{"\xEF\xBB\xBF"sv, "UTF-8", 1},    Encoding{""sv, "UTF-8", 1},
};

const Encoding& encoding_of(std::string_view bytes) {
  return *std::ranges::find_if(kEncodings, [&](const Encoding& e) { return bytes.starts_with(e.mark); });
}

std::string to_utf8(std::string bytes, const Encoding& encoding, const std::string& path) {
  iconv_t converter = iconv_open("UTF-8", encoding.name);
  if (converter == reinterpret_cast<iconv_t>(-1)) fail("decode", path);
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread != 0) {
    throw Error(Error::Kind::InvalidCall, fmt::format("'{}' is not valid {} at byte {}", path, encoding.name,
                                                      encoding.mark.size() + bytes.size() - unread));
  }
  text.resize(text.size() - room);
  return text;
}

/// Whether a path is the link to a file that this process has open, such as /dev/fd/1.
bool is_descriptor(const fs::path& path) {
  std::error_code error;
  return fs::is_symlink(path, error) && fs::equivalent(path.parent_path(), "/proc/self/fd", error);
}

/// Resolves symbolic links, including dangling ones, to the file or descriptor that a write would reach.
fs::path follow_links(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code error;
  for (int i = 0; i < kMostLinks && fs::is_symlink(path, error) && !is_descriptor(path); ++i) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

/// A node in the lock-free list of temporary files that the signal handler deletes. Nodes are never freed.
struct Temporary {
  std::string path;
  Temporary* earlier = nullptr;
};
std::atomic<Temporary*> latest_temporary = nullptr;
bool lists_temporaries = false;

void list_temporary(const std::string& path) {
  auto* entry = new Temporary{path};
  while (!latest_temporary.compare_exchange_weak(entry->earlier, entry)) {
  }
}

void remove_temporaries(int signal) {
  for (const Temporary* entry = latest_temporary; entry; entry = entry->earlier) unlink(entry->path.c_str());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

}  // namespace

std::string extension_of(std::string_view path) {
  const size_t dot = path.find_last_of("./");
  if (dot == std::string_view::npos || path[dot] == '/') return {};
  std::string extension(path.substr(dot));
  for (char& c : extension) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return extension;
}

bool are_one_file(const std::string& a, const std::string& b) {
  std::error_code error;
  const auto resolved = [&](const std::string& path) {
    return fs::weakly_canonical(fs::absolute(follow_links(path), error), error);
  };
  return resolved(a) == resolved(b) && !error;
}

bool is_stream(const std::string& path) {
  std::error_code error;
  return fs::is_other(path, error) || is_descriptor(follow_links(path));
}

std::ifstream open_for_reading(const std::string& path) {
  if (std::error_code error; fs::is_directory(path, error)) fail("read", path, EISDIR);
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("read", path);
  return file;
}

std::optional<std::string> read_text_file(const std::string& path, uint64_t limit) {
  constexpr size_t kChunk = 64 << 10;
  std::ifstream file = open_for_reading(path);
  std::string bytes;
  while (file) {
    const size_t size = bytes.size();
    bytes.resize(size + kChunk);
    file.read(bytes.data() + size, kChunk);
    bytes.resize(size + file.gcount());
    const Encoding& encoding = encoding_of(bytes);
    if ((bytes.size() - encoding.mark.size()) / encoding.unit_bytes > limit) return std::nullopt;
  }
  if (file.bad()) fail("read", path);

  const Encoding& encoding = encoding_of(bytes);
  bytes.erase(0, encoding.mark.size());
  if (encoding.unit_bytes > 1) bytes = to_utf8(std::move(bytes), encoding, path);
  if (bytes.size() > limit) return std::nullopt;
  return bytes;
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  check(path_);
  struct stat old{};
  const bool exists = stat(path_.c_str(), &old) == 0;
  fs::path destination = follow_links(path_);
  if (exists && !S_ISREG(old.st_mode)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (is_descriptor(destination)) {
    // Others write to this file too, so its position must be shared.
    descriptor_ = fcntl(std::stoi(destination.filename()), F_DUPFD_CLOEXEC, 0);
  } else {
    destination_ = destination;
    std::random_device random;
    temporary_ = destination.replace_filename(fmt::format(".lanework-{:08x}{:08x}", random(), random()));
    if (lists_temporaries) list_temporary(temporary_);
    descriptor_ = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor_ >= 0 && exists) fchmod(descriptor_, old.st_mode & 0777);
  }
  if (descriptor_ < 0) fail("write", path_);
}

AtomicFile::~AtomicFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail("write", path_);
    if (written > 0) bytes = bytes.subspan(written);
  }
}

void AtomicFile::commit() {
  if (close(std::exchange(descriptor_, -1)) != 0) fail("write", path_);
  if (!temporary_.empty() && rename(temporary_.c_str(), destination_.c_str()) != 0) fail("write", path_);
  temporary_.clear();
}

void AtomicFile::clean_up_on_signals() {
  lists_temporaries = true;
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXFSZ}) {
    if (std::signal(signal, remove_temporaries) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
}

void AtomicFile::check(const std::string& path) {
  struct stat old{};
  if (stat(path.c_str(), &old) == 0) {
    if (S_ISDIR(old.st_mode)) fail("write", path, EISDIR);
    if (access(path.c_str(), W_OK) != 0) fail("write", path);
    if (is_stream(path)) return;
  } else if (errno != ENOENT || path.empty()) {
    fail("write", path);
  }
  const fs::path folder = follow_links(path).replace_filename(".");
  if (access(folder.c_str(), W_OK) != 0) fail("write", path);
}

}  // namespace lanework
