#include "runtime/build_id.h"

#include <link.h>

#include <algorithm>
#include <cstdint>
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

std::string_view id_in(const Segment& notes, uintptr_t base) {
  const auto padded = [&](uintptr_t at) { return (at + notes.p_align - 1) & ~(notes.p_align - 1); };
  const uintptr_t begin = base + notes.p_vaddr;
  for (uintptr_t at = begin; at + sizeof(Note) <= begin + notes.p_memsz;) {
    const Note& note = *reinterpret_cast<const Note*>(at);
    const std::string_view owner(reinterpret_cast<const char*>(at + sizeof(Note)), note.n_namesz);
    const uintptr_t content = padded(at + sizeof(Note) + note.n_namesz);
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
    if (segment.p_type == PT_NOTE && search.id.empty()) search.id = id_in(segment, object->dlpi_addr);
  }
  return 1;
}

}  // namespace

std::string build_id(const void* address) {
  Search search{reinterpret_cast<uintptr_t>(address), {}};
  dl_iterate_phdr(visit, &search);
  return std::string(search.id);
}

}  // namespace lanework::runtime
