#include "runtime/cpu/loaded_code.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include <new>
#include <string>
#include <vector>

#include "base/error.h"

namespace lanework::cpu {
namespace {

/// A PLT-style stub. A library function may be out of range of a direct call, so calls go through an indirect
/// jump to its full address.
struct Stub {
  std::array<uint8_t, 8> jump;
  void* address;
};

#if defined(__aarch64__)

constexpr std::array<uint8_t, 8> kJump{0x50, 0, 0, 0x58, 0, 0x02, 0x1F, 0xD6};  // ldr x16, .+8; br x16

/// Returns the bits that a relocation adds to the 32-bit word that it patches.
uint32_t relocated_bits(uint32_t type, int64_t target, int64_t place) {
  const auto offset_in_page = [&](int scale) { return (target & 0xFFF) >> scale << 10; };
  const int64_t pages = (target >> 12) - (place >> 12);
  switch (type) {
    case R_AARCH64_PREL32: return target - place;
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26: return (target - place) >> 2 & 0x3FFFFFF;
    case R_AARCH64_ADR_PREL_PG_HI21: return (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5;
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC: return offset_in_page(0);
    case R_AARCH64_LDST16_ABS_LO12_NC: return offset_in_page(1);
    case R_AARCH64_LDST32_ABS_LO12_NC: return offset_in_page(2);
    case R_AARCH64_LDST64_ABS_LO12_NC: return offset_in_page(3);
    case R_AARCH64_LDST128_ABS_LO12_NC: return offset_in_page(4);
    default: internal_error(fmt::format("a kernel has a relocation of type {}", type));
  }
}

#else

constexpr std::array<uint8_t, 8> kJump{0xFF, 0x25, 2, 0, 0, 0};  // jmp *2(%rip)

uint32_t relocated_bits(uint32_t type, int64_t target, int64_t place) {
  if (type == R_X86_64_PC32 || type == R_X86_64_PLT32) return target - place;
  internal_error(fmt::format("a kernel has a relocation of type {}", type));
}

#endif

void* library_function(const std::string& name) {
  if (void* address = dlsym(RTLD_DEFAULT, name.c_str())) return address;
  throw Error(Error::Kind::Unavailable,
              fmt::format("the kernel needs the function '{}', which this system's libraries lack", name));
}

/// A minimal ELF linker. The image holds one stub per symbol, followed by the object's loaded sections.
class Linker {
 public:
  explicit Linker(std::string_view object) : object_(object) {
    const auto header = table<Elf64_Ehdr>(0, sizeof(Elf64_Ehdr)).front();
    sections_ = table<Elf64_Shdr>(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    const auto symbols = std::ranges::find(sections_, SHT_SYMTAB, &Elf64_Shdr::sh_type);
    ensure(symbols != sections_.end(), "a kernel has no symbols");
    symbols_ = table<Elf64_Sym>(symbols->sh_offset, symbols->sh_size);
    names_ = object.substr(sections_[symbols->sh_link].sh_offset);

    size_ = symbols_.size() * sizeof(Stub);
    for (Elf64_Shdr& section : sections_) {
      if (!is_loaded(section)) continue;
      ensure((section.sh_flags & SHF_WRITE) == 0, "a kernel has a global variable");
      const uint64_t alignment = std::max<uint64_t>(section.sh_addralign, 1);
      section.sh_addr = (size_ + alignment - 1) / alignment * alignment;
      size_ = section.sh_addr + section.sh_size;
    }
  }

  size_t size() const { return size_; }

  uint64_t offset_of(std::string_view name) const {
    const auto found = std::ranges::find_if(symbols_, [&](const Elf64_Sym& symbol) {
      return ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && name_of(symbol) == name;
    });
    ensure(found != symbols_.end(), "a kernel lacks its entry point");
    return offset_of(*found);
  }

  /// Copies the sections into `image`, which must be page-aligned, and applies the relocations.
  void link(std::byte* image) const {
    for (const Elf64_Shdr& section : sections_) {
      if (is_loaded(section)) copy(section.sh_offset, section.sh_size, image + section.sh_addr);
    }
    for (const Elf64_Sym& symbol : symbols_) {
      if (symbol.st_shndx != SHN_UNDEF || symbol.st_name == 0) continue;
      new (image + offset_of(symbol)) Stub{kJump, library_function(name_of(symbol))};
    }
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type == SHT_RELA && is_loaded(sections_[section.sh_info])) relocate(section, image);
    }
  }

 private:
  static bool is_loaded(const Elf64_Shdr& section) { return (section.sh_flags & SHF_ALLOC) != 0; }

  void copy(uint64_t offset, uint64_t bytes, void* to) const {
    ensure(object_.copy(static_cast<char*>(to), bytes, offset) == bytes, "a kernel is cut short");
  }

  /// Returns a copy of a table, since the object's bytes may not be aligned.
  template <typename Entry>
  std::vector<Entry> table(uint64_t offset, uint64_t bytes) const {
    std::vector<Entry> entries(bytes / sizeof(Entry));
    copy(offset, entries.size() * sizeof(Entry), entries.data());
    return entries;
  }

  const char* name_of(const Elf64_Sym& symbol) const { return &names_[symbol.st_name]; }

  uint64_t offset_of(const Elf64_Sym& symbol) const {
    if (symbol.st_shndx == SHN_UNDEF) return (&symbol - symbols_.data()) * sizeof(Stub);
    return sections_[symbol.st_shndx].sh_addr + symbol.st_value;
  }

  void relocate(const Elf64_Shdr& list, std::byte* image) const {
    for (const Elf64_Rela& relocation : table<Elf64_Rela>(list.sh_offset, list.sh_size)) {
      const auto target = static_cast<int64_t>(offset_of(symbols_[ELF64_R_SYM(relocation.r_info)]));
      const auto place = static_cast<int64_t>(sections_[list.sh_info].sh_addr + relocation.r_offset);
      uint32_t word = 0;
      std::memcpy(&word, image + place, sizeof word);
      word += relocated_bits(ELF64_R_TYPE(relocation.r_info), target + relocation.r_addend, place);
      std::memcpy(image + place, &word, sizeof word);
    }
  }

  std::string_view object_;
  std::string_view names_;
  std::vector<Elf64_Shdr> sections_;  ///< sh_addr is set to the section's offset in the image.
  std::vector<Elf64_Sym> symbols_;
  size_t size_ = 0;
};

}  // namespace

LoadedCode::LoadedCode(std::string_view object, const char* entry) {
  const Linker linker(object);
  void* pages = mmap(nullptr, linker.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  pages_ = {static_cast<std::byte*>(pages), Unmap{linker.size()}};
  linker.link(pages_.get());
  if (mprotect(pages, linker.size(), PROT_READ | PROT_EXEC) != 0) {
    throw Error(Error::Kind::Unavailable,
                fmt::format("cannot load the kernel's machine code: {}", std::strerror(errno)));
  }
  __builtin___clear_cache(static_cast<char*>(pages), static_cast<char*>(pages) + linker.size());
  entry_ = pages_.get() + linker.offset_of(entry);
}

void LoadedCode::Unmap::operator()(std::byte* pages) const { munmap(pages, size); }

}  // namespace lanework::cpu
