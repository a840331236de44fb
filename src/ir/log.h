// The log: a buffer of u64 words through which a kernel prints, and reports the assertions that fail. The
// kernel writes it with ordinary atomics and stores, so every device supports it alike.
//
// Word 0 counts the words that prints have claimed. Then each message has a word, in which an assertion keeps
// its first failure. The rest holds a record for each print: its message's number plus one, its block's
// number, and the bits of each element.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/source.h"
#include "ir/type.h"

namespace lanework::ir {

struct Message {
  /// An operand of a print, with the text that precedes it.
  struct Field {
    std::string before;
    std::string format;  ///< One of printf's conversions, such as "%.2f".
    const Type* type = nullptr;
  };

  Span span;
  bool is_assertion = false;
  std::vector<Field> fields;
  std::string text;  ///< What follows the last field.

  /// The size of a print's record.
  uint64_t words() const;
};

/// Splits a format of printf's among operands of these types. Throws a CompileError if they do not match.
Message parse_format(std::string_view format, std::span<const Type* const> types, Span span);

class Log {
 public:
  /// An assertion's word is the complement of `block << kElementBits | element`, so the greatest is the
  /// first.
  static constexpr uint32_t kElementBits = 24;
  static constexpr uint32_t kHeaderWords = 2;  ///< Of a print's record.

  struct Failure {
    const Message* message = nullptr;
    uint64_t block = 0;  ///< Numbered with x varying fastest.
    uint32_t element = 0;

    std::string description() const;
  };

  std::vector<Message> messages;

  uint32_t first_record() const { return 1 + messages.size(); }
  uint32_t words() const;

  /// What was printed, in the order of the blocks. A last line says so if the log overflowed.
  std::string printed(std::span<const uint64_t> contents) const;
  std::vector<Failure> failures(std::span<const uint64_t> contents) const;
};

}  // namespace lanework::ir
