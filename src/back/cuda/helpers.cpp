#include "back/cuda/helpers.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "back/cuda/tensor_maps.h"
#include "back/text/namer.h"

namespace lanework::cuda {
namespace {

struct Helper {
  std::string_view name;
  std::string_view definition;
};

static_assert(kChunksBefore == 0x40000000, "`bulk_copy` spells it out");

// A helper may refer only to those above it.
constexpr auto kHelpers = std::to_array<Helper>({
    {"u8", "using u8 = unsigned char;"},
    {"u16", "using u16 = unsigned short;"},
    {"u32", "using u32 = unsigned;"},
    {"u64", "using u64 = unsigned long long;"},
    {"i8", "using i8 = signed char;"},
    {"i16", "using i16 = short;"},
    {"i32", "using i32 = int;"},
    {"i64", "using i64 = long long;"},
    {"f32", "using f32 = float;"},
    {"f64", "using f64 = double;"},
    {"f16", "struct f16 { u16 bits; };"},
    {"bf16", "struct bf16 { u16 bits; };"},
    {"e4m3", "struct e4m3 { u8 bits; };"},
    {"e5m2", "struct e5m2 { u8 bits; };"},
    {"vec2", "template <class T> struct alignas(2 * sizeof(T)) vec2 { T x, y; };"},
    {"vec4", "template <class T> struct alignas(4 * sizeof(T)) vec4 { T x, y, z, w; };"},
    {"copied", "template <u32 size> struct alignas(16) copied { u8 data[size]; };"},
    {"at", "template <class T> __device__ T& at(const u8* address) { return *(T*)address; }"},
    {"read_if", R"cuda(
// One predicated instruction, through the read-only cache. `?:` would make a branch that hides the read from the
// compiler's scheduling, and fetch the buffer's address again inside it.
template <class T> __device__ T read_if(bool in_bounds, const u8* address) {
  if constexpr (sizeof(T) >= 4) {
    u32 w[4] = {};
    const auto from = __cvta_generic_to_global(address);
    if constexpr (sizeof(T) == 4) {
      asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.global.nc.u32 %0, [%2];}"
          : "+r"(w[0]) : "r"(u32(in_bounds)), "l"(from));
    } else if constexpr (sizeof(T) == 8) {
      asm("{.reg .pred p; setp.ne.u32 p, %2, 0; @p ld.global.nc.v2.u32 {%0, %1}, [%3];}"
          : "+r"(w[0]), "+r"(w[1]) : "r"(u32(in_bounds)), "l"(from));
    } else {
      asm("{.reg .pred p; setp.ne.u32 p, %4, 0; @p ld.global.nc.v4.u32 {%0, %1, %2, %3}, [%5];}"
          : "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3]) : "r"(u32(in_bounds)), "l"(from));
    }
    T value;
    memcpy(&value, w, sizeof(T));
    return value;
  }
  return in_bounds ? at<T>(address) : T{};
})cuda"},
    {"clear", R"(
template <u32 size> __device__ void clear(u8 (&bytes)[size]) {
  for (u32 i = 0; i < size; i += 16) at<vec4<u32>>(bytes + i) = {};
})"},
    {"may_not_end", R"(
// A side effect, without which C++ may assume that a loop ends.
__device__ inline void may_not_end() { asm volatile(""); })"},
    {"idle_may_not_end", R"(
// A side effect that even the assembler sees, without which it may drop a loop that never ends.
__device__ inline void idle_may_not_end() { asm volatile("pmevent 0;"); })"},

    {"copy_async", R"cuda(
template <u32 bytes> __device__ void copy_async(u32 to, u64 from, bool is_read) {
  if constexpr (bytes == 16) {
    asm volatile("{.reg .pred p; setp.eq.u32 p, %2, 0; cp.async.cg.shared.global.L2::128B [%0], [%1], 16, p;}"
        :: "r"(to), "l"(from), "r"(u32(is_read)) : "memory");
  } else {
    asm volatile("{.reg .pred p; setp.eq.u32 p, %2, 0; cp.async.ca.shared.global [%0], [%1], %3, p;}"
        :: "r"(to), "l"(from), "r"(u32(is_read)), "n"(bytes) : "memory");
  }
})cuda"},
    {"fence_for_warpgroups", R"(
__device__ inline void fence_for_warpgroups() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); })"},
    {"warp_index", R"(
// After the shuffle, the assembler knows that it is uniform.
__device__ inline u32 warp_index() { return __shfl_sync(~0u, threadIdx.x / 32, 0); })"},
    {"elect", R"cuda(
__device__ inline bool elect() {
  u32 is_elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(is_elected));
  return is_elected;
})cuda"},
    {"open_ring", R"cuda(
// A stage has two barriers: the first says that it is full, and the second that every warp has released it.
// The first `copiers` warps share the work of starting the copies.
// compute-sanitizer expects an instruction for each barrier, so the loops are unrolled.
template <u32 copiers> __device__ void open_ring(u32 barriers, u32 stages) {
  if (threadIdx.x == 0) {
#pragma unroll
    for (u32 i = 0; i < 2 * stages; ++i) {
      asm volatile("mbarrier.init.shared.b64 [%0], %1;"
          :: "r"(barriers + 8 * i), "r"(i % 2 == 0 ? copiers : blockDim.x / 32) : "memory");
    }
  }
  fence_for_warpgroups();
  __syncthreads();
})cuda"},
    {"close_ring", R"cuda(
__device__ inline void close_ring(u32 barriers, u32 stages) {
  __syncthreads();
  if (threadIdx.x != 0) return;
#pragma unroll
  for (u32 i = 0; i < 2 * stages; ++i)
    asm volatile("mbarrier.inval.shared.b64 [%0];" :: "r"(barriers + 8 * i) : "memory");
})cuda"},
    {"arrive_if", R"cuda(
__device__ inline void arrive_if(bool arrives, u32 barrier) {
  asm volatile("{.reg .pred p; setp.ne.u32 p, %0, 0; @p mbarrier.arrive.shared.b64 _, [%1];}"
      :: "r"(u32(arrives)), "r"(barrier) : "memory");
})cuda"},
    {"await_stage", R"cuda(
__device__ inline void await_stage(u32 barrier, u32 lap) {
  asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1; @!p bra again;}"
      :: "r"(barrier), "r"(lap) : "memory");
})cuda"},
    {"release_stage", R"(
__device__ inline void release_stage(u32 barriers) {
  __syncwarp();
  arrive_if(threadIdx.x % 32 == 0, barriers + 8);
})"},
    {"claim_stage", R"(
template <u32 copiers> __device__ void claim_stage(u32 warp, u32 barriers, u32 lap) {
  if (warp < copiers) await_stage(barriers + 8, lap);
})"},
    {"commit_stage", R"(
template <u32 copiers> __device__ void commit_stage(u32 warp, u32 barriers) {
  __syncwarp();
  arrive_if((warp < copiers) & (threadIdx.x % 32 == 0), barriers);
})"},
    {"tensor_map", "struct alignas(64) tensor_map { u8 opaque[128]; u32 stride; };"},
    {"bulk_copy", R"cuda(
// One warp calls it. The map holds one box, so a copy that starts inside it gets zeros for the rest.
// Its third axis counts chunks of 16 bytes, from 2^30 before the buffer. A view that leaves its buffer, or has
// another stride than the map, is copied by hand.
template <u32 size, u32 row_bytes, u32 panels, u32 height, u32 box>
__device__ void bulk_copy(const tensor_map& map, u64 start, u32 length, u32 offset, u32 stride, u32 columns,
                          u32 rows, u32 to, u32 barrier) {
  constexpr u32 chunk = 16 / size, width = row_bytes / 16;
  const bool is_inside = (rows == 0) | (columns == 0) | (offset + u64(rows - 1) * stride + columns <= length);
  if (__builtin_expect(is_inside & (stride == map.stride), true)) {
    if (!elect()) return;
    asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" :: "r"(barrier), "n"(row_bytes * panels * height) : "memory");
#pragma unroll
    for (u32 i = 0; i < panels * height; i += box) {
      const u32 left = i / height * width, top = i % height;
      const u32 right = min(max(columns / chunk, left), left + width), bottom = min(max(rows, top), top + box);
      asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
                   "[%0], [%1, {%2, %3, %4, 0x40000000}], [%5];"
          :: "r"(to + i * row_bytes), "l"(&map), "r"((left + width - right) * 4), "r"(top + box - bottom),
             "r"(0x40000000 + offset / chunk + right - width + (bottom - box) * (stride / chunk)), "r"(barrier) : "memory");
    }
    return;
  }
#pragma unroll 1
  for (u32 i = threadIdx.x % 32; i < panels * height * width; i += 32) {
    const u32 row = i / width % height, column = (i / width / height * width + i % width) * chunk;
    const u32 index = (offset + row * stride + column) & -chunk, address = to + 16 * (i ^ (i / 8 % width));
    copy_async<16>(address, start + u64(index) * size, row < rows && column < columns && index < length);
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
  fence_for_warpgroups();
})cuda"},
    {"matrix_descriptor", R"(
__device__ inline u64 matrix_descriptor(u32 address, u32 low, u32 high) {
  return u64(high) << 32 | ((address & 0x3FFFF) / 16 + low);
})"},
    {"fma_f16", R"(
__device__ inline u32 fma_f16(u32 a, u32 b, u32 c) {
  asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
  return c;
})"},
    {"fma_bf16", R"(
__device__ inline u32 fma_bf16(u32 a, u32 b, u32 c) {
  asm("fma.rn.bf16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
  return c;
})"},
    {"pack_f16", R"(
__device__ inline u32 pack_f16(f32 low, f32 high) {
  u32 both;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
})"},
    {"pack_bf16", R"(
__device__ inline u32 pack_bf16(f32 low, f32 high) {
  u32 both;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
})"},

    {"masked_or", R"(
// One instruction. With two constants in plain C++, ptxas makes it two.
__device__ inline u32 masked_or(u32 x, u32 mask, u32 bits) {
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(x) : "r"(mask), "r"(bits));
  return x;
})"},

    {"opaque", R"(
template <class T> __device__ T opaque(T x) {
  if constexpr (sizeof(T) == 8) {
    asm("" : "+l"(x));
  } else {
    asm("" : "+r"(x));
  }
  return x;
})"},

    {"quotient", R"(
template <class T> __device__ T quotient(T a, T b) {
  constexpr bool is_signed = T(-1) < T(1);
  return a / (b == 0 || (is_signed && b == T(-1) && a == T(1ull << (8 * sizeof(T) - 1))) ? 1 : b);
})"},
    {"modulo", R"(
template <class T> __device__ T modulo(T a, T b) {
  constexpr bool is_signed = T(-1) < T(1);
  return a % (b == 0 || (is_signed && b == T(-1)) ? 1 : b);
})"},
    {"wrapping_abs", R"(
template <class Unsigned, class T> __device__ T wrapping_abs(T x) { return x < 0 ? T(Unsigned() - x) : x; })"},
    {"to_integer", R"(
template <class T, class Float> __device__ T to_integer(Float x, Float low, Float high) {
  return x == x ? T(fmin(fmax(x, low), high)) : T();
})"},
    {"to_i32", R"(
__device__ inline i32 to_i32(f32 x) {
  i32 saturated;
  asm("cvt.rzi.s32.f32 %0, %1;" : "=r"(saturated) : "f"(x));
  return min(saturated, 2147483520);
})"},
    {"to_u32", R"(
__device__ inline u32 to_u32(f32 x) {
  u32 saturated;
  asm("cvt.rzi.u32.f32 %0, %1;" : "=r"(saturated) : "f"(x));
  return min(saturated, 4294967040u);
})"},

    {"to_f32", R"(
__device__ inline f32 to_f32(f16 x) {
  f32 wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
})"},
    {"low_half", R"(
// Keeps the arithmetic before it in 32 bits. In 16, the assembler would negate -32768 to +32768.
__device__ inline u16 low_half(u32 x) {
  u16 low;
  asm("cvt.u16.u32 %0, %1;" : "=h"(low) : "r"(x));
  return low;
})"},
    {"to_f16", R"(
__device__ inline f16 to_f16(f32 x) {
  f16 narrow;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow.bits) : "f"(x));
  return narrow;
})"},
    {"F16_OPERATION", R"(
#define F16_OPERATION(name, instruction) \
  __device__ inline f16 name(f16 a, f16 b) { \
    asm(instruction " %0, %1, %2;" : "=h"(a.bits) : "h"(a.bits), "h"(b.bits)); \
    return a; \
  })"},
    {"f16_add", R"(F16_OPERATION(f16_add, "add.f16"))"},
    {"f16_sub", R"(F16_OPERATION(f16_sub, "sub.f16"))"},
    {"f16_mul", R"(F16_OPERATION(f16_mul, "mul.f16"))"},
    {"f16_add_rn", R"(F16_OPERATION(f16_add_rn, "add.rn.f16"))"},
    {"f16_sub_rn", R"(F16_OPERATION(f16_sub_rn, "sub.rn.f16"))"},
    {"f16_mul_rn", R"(F16_OPERATION(f16_mul_rn, "mul.rn.f16"))"},

    {"scale_by_power_of_two", R"(
// The product is exact as a double, so a subnormal result is rounded only once.
__device__ inline f32 scale_by_power_of_two(f32 x, i32 exponent) {
  return f32(x * __hiloint2double((max(min(exponent, 300), -300) + 1023) << 20, 0));
})"},
    {"frexp_fraction", R"(
template <class T> __device__ T frexp_fraction(T x) {
  i32 exponent;
  return isfinite(x) ? frexp(x, &exponent) : x;
})"},
    {"frexp_exponent", R"(
template <class T> __device__ i32 frexp_exponent(T x) {
  i32 exponent;
  frexp(x, &exponent);
  return isfinite(x) ? exponent : 0;
})"},
    {"reduce_angle", R"(
// The hardware's sine and cosine are accurate only from -pi to pi.
__device__ inline f32 reduce_angle(f32 x) {
  const f32 turns = rintf(x * 0.15915494f);
  return fmaf(turns, 1.7484555e-7f, fmaf(turns, -6.2831855f, x));
})"},
    {"kLargestQuickAngle", "\nconstexpr f32 kLargestQuickAngle = 0x1p20f;"},
    {"slow_sine", "__device__ __noinline__ f32 slow_sine(f32 x) { return sinf(x); }"},
    {"slow_cosine", "__device__ __noinline__ f32 slow_cosine(f32 x) { return cosf(x); }"},
    {"cosine", R"(
__device__ inline f32 cosine(f32 x) {
  return fabsf(x) > kLargestQuickAngle ? slow_cosine(x) : __cosf(reduce_angle(x));
})"},
    {"sine", R"(
__device__ inline f32 sine(f32 x) {
  if (fabsf(x) > kLargestQuickAngle) return slow_sine(x);
  const f32 approximation = __sinf(reduce_angle(x));
  return fabsf(x) < 0.1f ? x * fmaf(x * x, -0.1666f, 1.0f) : approximation;
})"},
    {"power", R"(
__device__ inline f32 power(f32 x, f32 y) {
  const f32 magnitude = y == 0.0f || fabsf(x) == 1.0f ? 1.0f : exp2f(y * __log2f(fabsf(x)));
  if (!signbit(x)) return magnitude;
  if (y != truncf(y)) return x == 0.0f || isinf(x) ? magnitude : __uint_as_float(0x7fc00000);
  return fabsf(y - 2.0f * truncf(0.5f * y)) == 1.0f ? -magnitude : magnitude;
})"},

    {"kAllLanes", "\nconstexpr u32 kAllLanes = 0xffffffff;"},
    {"lane_id", "__device__ inline u32 lane_id() { return threadIdx.x % 32; }"},
    {"ballot", R"(
__device__ inline u32 ballot(u32 active, bool holds) { return __ballot_sync(active, holds) & active; })"},
    {"first_lane", R"(
__device__ inline u32 first_lane(u32 lanes) { return __ffs(lanes) - 1; })"},
    {"read_lane", R"(
template <class T> __device__ T read_lane(u32 active, T x, u32 lane, T if_inactive = T()) {
  const T read = __shfl_sync(active, x, lane);
  return lane < 32 && (active >> lane & 1) ? read : if_inactive;
})"},
    {"reduce", R"(
template <class T, class Combine> __device__ T reduce(u32 active, T x, Combine combine) {
  if (active == kAllLanes) {
    for (u32 d = 16; d > 0; d /= 2) x = combine(x, __shfl_xor_sync(kAllLanes, x, d));
    return x;
  }
  // Before the step d, lanes that are 2d apart hold one value, so any active one can stand in for a partner.
  u32 comb = 1;
#pragma unroll 1
  for (u32 d = 16; d > 0; comb |= comb << d, d /= 2) {
    const u32 partners = active & comb << ((lane_id() ^ d) & (2 * d - 1));
    const T other = __shfl_sync(active, x, first_lane(partners));
    if (partners != 0) x = combine(x, other);
  }
  return x;
})"},
    {"REDUCE_INTEGERS", R"(
#if __CUDA_ARCH__ >= 800
#define REDUCE_INTEGERS(instruction, active, x, combine) instruction(active, x)
#else
#define REDUCE_INTEGERS(instruction, active, x, combine) reduce(active, x, combine)
#endif)"},
    {"scan_with_gaps", R"(
// Inactive lanes cannot hand partial results on, so each lane builds its own tree.
template <class T, class Combine>
__device__ __noinline__ T scan_with_gaps(u32 active, T x, u32 last, T identity, Combine combine) {
  T terms[32];
#pragma unroll
  for (u32 i = 0; i < 32; ++i) terms[i] = read_lane(active, x, last - i, identity);
#pragma unroll
  for (u32 count = 16; count > 0; count /= 2) {
#pragma unroll
    for (u32 i = 0; i < count; ++i) terms[i] = combine(terms[2 * i + 1], terms[2 * i]);
  }
  return terms[0];
})"},
    {"scan", R"(
template <bool exclusive, class T, class Combine> __device__ T scan(u32 active, T x, T identity, Combine combine) {
  if ((active & (active + 1)) != 0) return scan_with_gaps(active, x, lane_id() - exclusive, identity, combine);
  for (u32 d = 1; d < 32; d *= 2) {
    const T below = __shfl_up_sync(active, x, d);
    if (lane_id() >= d) x = combine(below, x);
  }
  return exclusive ? read_lane(active, x, lane_id() - 1, identity) : x;
})"},
});

}  // namespace

bool is_helper(std::string_view name) {
  return std::ranges::find(kHelpers, name, &Helper::name) != kHelpers.end();
}

std::string helpers_for(std::string_view code) {
  std::unordered_set<std::string_view> named;
  const auto note_words = [&](std::string_view piece) {
    for (const std::string_view word : text::words_of(piece)) named.insert(word);
  };
  note_words(code);

  std::string definitions;
  for (size_t i = kHelpers.size(); i-- > 0;) {
    if (!named.contains(kHelpers[i].name)) continue;
    note_words(kHelpers[i].definition);
    definitions.insert(0, std::string(kHelpers[i].definition) + '\n');
  }
  return definitions;
}

}  // namespace lanework::cuda
