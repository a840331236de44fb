#pragma once

#include <map>
#include <string>

#include "aot/names.h"
#include "lanework/reflection.h"

namespace lanework::aot {

/// Declares a shader's structs in C, padded to the shader's layout.
class CStructs {
 public:
  /// Each struct's name starts with `prefix`, so that the headers of several kernels can meet.
  explicit CStructs(std::string prefix) : prefix_(std::move(prefix)) {}

  /// Declares the structs that a type holds, and returns it as C spells it, such as "float[][4]".
  std::string spell(const Type& type);
  /// The declarations so far, each with its static assertions.
  const std::string& text() const { return text_; }

 private:
  struct CType {
    std::string base;
    std::string extents;  ///< Such as "[8][4]".
    uint64_t size = 0;
    uint64_t align = 1;
    bool is_struct = false;
  };
  class Body;

  CType c_type(const Type& type);
  /// The type of an element with the padding that follows it.
  CType padded_element(const Type& sequence);
  CType c_struct(const Type& type);
  void add_member(Body& body, const std::string& name, const Type& type, uint64_t offset, uint64_t end);
  CType declare(const std::string& name, Body body, uint64_t size);

  std::string prefix_;
  Scope scope_;
  std::map<const Type*, CType> structs_;
  std::map<std::string, CType> by_contents_;
  std::string text_;
};

}  // namespace lanework::aot
