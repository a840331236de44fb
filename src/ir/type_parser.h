#pragma once

#include <map>
#include <string_view>

#include "ir/constant.h"
#include "ir/scanner.h"

namespace lanework::ir {

/// Reads the types and constants of the IR's text.
class TypeParser {
 public:
  TypeParser(Scanner& scanner, TypeTable& types) : in_(scanner), types_(types) {}

  /// Parses a struct declaration, after the keyword `struct`.
  void declare_struct();
  const Type* type();
  Constant constant();
  Space space();
  /// Parses the optional access mode that ends the arguments of `ptr` or `var`.
  AccessMode access(Space space);
  /// The number in parentheses after an attribute's name, if that name comes next.
  std::optional<uint32_t> attribute(std::string_view name);

 private:
  const Type* texture(Texture named);
  const Type* type_with_arguments(std::string_view name, Span span);
  Scalar scalar();
  Constant composite(const Type* type);

  Scanner& in_;
  TypeTable& types_;
  std::map<std::string_view, const Type*> structs_;
  /// Composite constants, interned by their text. Equal ones then share storage, so passes make a single
  /// look-up table for them.
  std::map<std::string_view, Constant> composites_;
};

}  // namespace lanework::ir
