// utf8proc has general categories but not the XID properties, so these follow their derivation in UAX #31.
#include "base/unicode.h"

#include <utf8proc.h>

namespace lanework {
namespace {

constexpr bool within(char32_t c, char32_t first, char32_t last) { return c >= first && c <= last; }

/// Letters that are Pattern_Syntax, or whose NFKC form is not an identifier.
bool is_excluded(char32_t c) {
  return c == 0x37a || c == 0x2e2f || within(c, 0xfc5e, 0xfc63) || within(c, 0xfdfa, 0xfdfb) ||
         (within(c, 0xfe70, 0xfe7e) && c % 2 == 0);
}

/// Letters whose NFKC form starts with a combining mark.
bool only_continues(char32_t c) { return c == 0xe33 || c == 0xeb3 || within(c, 0xff9e, 0xff9f); }

bool is_other_start(char32_t c) { return within(c, 0x1885, 0x1886) || c == 0x2118 || c == 0x212e; }
bool is_other_continue(char32_t c) {
  return c == 0xb7 || c == 0x387 || within(c, 0x1369, 0x1371) || c == 0x19da;
}

utf8proc_category_t category(char32_t c) { return utf8proc_category(static_cast<utf8proc_int32_t>(c)); }

}  // namespace

CodePoint decode(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  if (bytes[0] < 0x80) return {bytes[0], 1};
  utf8proc_int32_t value = 0;
  const utf8proc_ssize_t length = utf8proc_iterate(bytes, static_cast<utf8proc_ssize_t>(text.size()), &value);
  return length > 0 ? CodePoint{static_cast<char32_t>(value), static_cast<uint32_t>(length)} : CodePoint{};
}

bool starts_name(char32_t c) {
  if (c < 0x80) return within(c, 'a', 'z') || within(c, 'A', 'Z') || c == '_';
  switch (category(c)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL: return !is_excluded(c) && !only_continues(c);
    default: return is_other_start(c);
  }
}

bool continues_name(char32_t c) {
  if (starts_name(c)) return true;
  if (c < 0x80) return within(c, '0', '9');
  switch (category(c)) {
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_PC: return true;
    default: return only_continues(c) || is_other_continue(c);
  }
}

}  // namespace lanework
