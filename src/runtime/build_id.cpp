#include "runtime/build_id.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <span>
#include <string_view>

namespace lanework::runtime {
namespace {

using Segment = ElfW(Phdr);
using Note = ElfW(Nhdr);

struct Search {
  uintptr_t address;
  std::string_view id;
};

/// Returns the build id in a note segment whose bytes start at `begin`, or an empty string.
std::string_view id_in(const Segment& notes, uintptr_t begin) {
  const uintptr_t align = notes.p_align == 8 ? 8 : 4;
  const auto padded = [&](uintptr_t at) { return (at + align - 1) & ~(align - 1); };
  const uintptr_t end = begin + notes.p_filesz;
  for (uintptr_t at = begin; at + sizeof(Note) <= end;) {
    const Note& note = *reinterpret_cast<const Note*>(at);
    const std::string_view owner(reinterpret_cast<const char*>(at + sizeof(Note)), note.n_namesz);
    const uintptr_t content = padded(at + sizeof(Note) + note.n_namesz);
    if (content + note.n_descsz > end) break;
    if (note.n_type == NT_GNU_BUILD_ID && owner.starts_with("GNU")) {
      return {reinterpret_cast<const char*>(content), note.n_descsz};
    }
    at = padded(content + note.n_descsz);
  }
  return {};
}

int visit(dl_phdr_info* object, size_t, void* data) {
  Search& search = *static_cast<Search*>(data);
  const std::span segments(object->dlpi_phdr, object->dlpi_phnum);
  const bool holds_address = std::ranges::any_of(segments, [&](const Segment& segment) {
    return segment.p_type == PT_LOAD &&
           search.address - (object->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
  });
  if (!holds_address) return 0;
  for (const Segment& segment : segments) {
    if (segment.p_type == PT_NOTE && search.id.empty())
      search.id = id_in(segment, object->dlpi_addr + segment.p_vaddr);
  }
  return 1;
}

}  // namespace

std::string build_id(const void* address) {
  Search search{reinterpret_cast<uintptr_t>(address), {}};
  dl_iterate_phdr(visit, &search);
  return std::string(search.id);
}

std::string build_id_of_file(const std::string& path) {
  constexpr uint64_t kMostNoteBytes = 4096;
  std::ifstream file(path, std::ios::binary);
  const auto read = [&](void* to, uint64_t offset, uint64_t size) {
    return !file.seekg(static_cast<std::streamoff>(offset))
                .read(static_cast<char*>(to), static_cast<std::streamsize>(size))
                .fail();
  };
  ElfW(Ehdr) header{};
  Segment segment{};
  read(&header, 0, sizeof header);
  for (uint64_t i = 0;
       i < header.e_phnum && read(&segment, header.e_phoff + i * sizeof segment, sizeof segment); ++i) {
    alignas(8) std::array<char, kMostNoteBytes> notes{};
    if (segment.p_type != PT_NOTE || segment.p_filesz > notes.size()) continue;
    read(notes.data(), segment.p_offset, segment.p_filesz);
    if (const std::string_view id = id_in(segment, reinterpret_cast<uintptr_t>(notes.data())); !id.empty())
      return std::string(id);
  }
  return {};
}

}  // namespace lanework::runtime
