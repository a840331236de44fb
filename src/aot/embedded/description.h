// What the code in this folder is told of the kernel beside it. The compiler writes these structs into the
// object as bytes, so they have no padding, and are alike on every target.
#pragma once

#include <cstdint>

#include "back/llvm/abi.h"
#include "runtime/argument_rules.h"
#include "runtime/cpu/schedule/processor.h"
#include "runtime/cpu/schedule/schedule.h"

namespace lanework::aot {

/// What goes in one of the kernel's buffers.
struct Slot {
  enum class Kind : uint8_t {
    Buffer,
    Texture,
    Descriptor,  ///< Of the texture in the slot before.
    Global,      ///< A Tile IR module's, which lives in the object.
    Log,         ///< Of the assertions that fail.
  };

  Kind kind = Kind::Buffer;
  bool is_writable = false;
  bool has_levels = false;
  TextureType::Dimension dimension{};
  uint32_t alignment = 1;
  uint64_t place = 0;        ///< An argument's number, or a global's offset.
  uint64_t least_bytes = 0;  ///< For a texture, those of one texel.
  uint64_t most_bytes = 0;
  runtime::Elements elements;
};

/// An integer parameter of a tile kernel, for whose likely values there are variants.
struct Parameter {
  uint32_t slot = 0;
  uint32_t offset = 0;
  uint32_t bytes = 0;
};

/// Which parameters are 0 and which are 1, with a bit for each.
struct Facts {
  uint16_t zeros = 0;
  uint16_t ones = 0;

  bool include(Facts others) const { return (others.zeros & ~zeros) == 0 && (others.ones & ~ones) == 0; }
};

/// The kernel, compiled in one way. A call takes the first variant that it can.
struct Variant {
  cpu::Features features = 0;
  Facts facts;
  llvm::KernelLayout usual;
  llvm::KernelLayout general;  ///< Only if the usual version is a fast one.

  /// A kernel that may outgrow an ordinary stack runs on one of its own.
  uint64_t own_stack_bytes() const {
    const uint64_t bytes = std::max(usual.stack_bytes, general.stack_bytes);
    return bytes <= cpu::kOrdinaryStack ? 0 : llvm::round_up(bytes, llvm::kCacheLine);
  }
  uint64_t thread_bytes() const {
    return own_stack_bytes() + std::max(usual.scratch_bytes(), general.scratch_bytes());
  }
};

struct Counts {
  uint32_t slots = 0;
  uint32_t parameters = 0;
  uint32_t variants = 0;
  uint32_t textures = 0;
  uint32_t log_words = 0;
};

}  // namespace lanework::aot
