// The generator's own view of WGSL's types, so that it shares no bugs with the compiler's.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace lanework::random {

enum Scalar : uint8_t { kBool = 1, kI32 = 2, kU32 = 4, kF32 = 8, kF16 = 16 };
constexpr uint8_t kInts = kI32 | kU32;
constexpr uint8_t kFloats = kF32 | kF16;
constexpr uint8_t kNumbers = kInts | kFloats;

struct Type {
  enum Kind : uint8_t { kScalar = 1, kVector = 2, kMatrix = 4, kArray = 8, kStruct = 16, kAtomic = 32 };

  std::string name;
  Kind kind = kScalar;
  Scalar scalar = kU32;  ///< Meaningless for an array or a struct.
  uint32_t count = 1;    ///< The number of components, columns, elements or members.
  uint32_t scalars = 1;
  const Type* element = nullptr;
  std::vector<const Type*> members;  ///< They are named m0, m1 and so on.

  const Type* part(uint32_t index) const { return kind == kStruct ? members[index] : element; }
  bool is_plain() const { return kind == kScalar || kind == kVector; }
  /// Whether this type is `other`, or contains it at any depth.
  bool contains(const Type* other) const;
};

/// Equal types are equal pointers.
class Types {
 public:
  const Type* scalar(Scalar scalar);
  /// A count of 1 gives the scalar.
  const Type* vector(Scalar scalar, uint32_t count);
  const Type* matrix(Scalar scalar, uint32_t columns, uint32_t rows);
  const Type* array(const Type* element, uint32_t count);
  const Type* atomic(Scalar scalar);
  const Type* structure(std::string name, std::vector<const Type*> members);

 private:
  const Type* sequence(std::string name, Type::Kind kind, const Type* element, uint32_t count);
  const Type* intern(const Type& type) { return &types_.try_emplace(type.name, type).first->second; }

  std::map<std::string, Type> types_;
};

}  // namespace lanework::random
