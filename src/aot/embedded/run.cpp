// What an object does when it is called: checks the arguments, picks a variant, and schedules it.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>
#include <span>

#include "aot/embedded/common.h"
#include "aot/embedded/description.h"
#include "aot/embedded/stack.h"
#include "runtime/cpu/schedule/schedule.h"

namespace lanework::aot {

// aot/entry.cpp defines these.
extern "C" {
extern const Counts lanework_counts;
extern const Slot lanework_slots[];
extern const Parameter lanework_parameters[];
extern const Variant lanework_variants[];
extern llvm::KernelFunction* const lanework_functions[][2];  ///< Each variant's usual and general version.
extern std::byte lanework_globals[];
}

namespace {

using cpu::Schedule;
using runtime::BoundBuffer;

lanework_status check_buffer(const Slot& slot, uint64_t bytes) {
  if (bytes > slot.most_bytes) return LANEWORK_TOO_LARGE;
  return bytes < slot.least_bytes || slot.elements.missing_from(bytes) != 0 ? LANEWORK_TOO_SMALL
                                                                            : LANEWORK_OK;
}

/// Fills in the descriptor. Spare bytes are refused, since they most likely mean padded rows or another
/// format.
lanework_status check_texture(const Slot& slot, const lanework_texture& given,
                              ir::TextureDescriptor& descriptor) {
  const uint32_t depth = std::max(given.depth, 1U);
  const uint32_t layers = std::max(given.layers, 1U);
  const auto [least, most] = std::minmax({given.width, given.height, depth, layers});
  if (least == 0 || most > limits::kTextureExtent ||
      !runtime::unmet_need(slot.dimension, given.width, given.height, depth, layers).empty() ||
      given.levels > (slot.has_levels ? runtime::most_levels(given.width, given.height, depth) : 1))
    return LANEWORK_WRONG_SHAPE;
  descriptor = {given.width, given.height, depth * layers, std::max(given.levels, 1U)};
  const uint64_t count = descriptor.pack_levels(depth != 1);
  if (count > runtime::most_texels(slot.least_bytes)) return LANEWORK_TOO_LARGE;
  const uint64_t bytes = count * slot.least_bytes;
  return given.bytes < bytes ? LANEWORK_TOO_SMALL : given.bytes > bytes ? LANEWORK_WRONG_SHAPE : LANEWORK_OK;
}

/// The buffers of one call, with the descriptors and the log that some of them point to.
class Buffers {
 public:
  bool has_memory() const { return memory_.data() != nullptr; }
  std::span<BoundBuffer> all() const { return {memory_.data<BoundBuffer>(), lanework_counts.slots}; }

  lanework_status bind(const lanework_texture* arguments) {
    auto* descriptor = reinterpret_cast<ir::TextureDescriptor*>(log().data() + log().size());
    std::ranges::fill(log(), 0);
    for (uint32_t i = 0; i < lanework_counts.slots; ++i) {
      const Slot& slot = lanework_slots[i];
      BoundBuffer& buffer = all()[i];
      if (slot.kind == Slot::Kind::Descriptor) {
        buffer = {descriptor++, sizeof *descriptor};
      } else if (slot.kind == Slot::Kind::Global) {
        buffer = {lanework_globals + slot.place, slot.least_bytes};
      } else if (slot.kind == Slot::Kind::Log) {
        buffer = {log().data(), log().size_bytes()};
      } else {
        const lanework_texture& given = arguments[slot.place];
        buffer = {given.data, given.bytes};
        if (!given.data) return LANEWORK_TOO_SMALL;
        if ((reinterpret_cast<uintptr_t>(given.data) & (slot.alignment - 1)) != 0) return LANEWORK_MISALIGNED;
        const lanework_status status = slot.kind == Slot::Kind::Texture
                                           ? check_texture(slot, given, *descriptor)
                                           : check_buffer(slot, given.bytes);
        if (status != LANEWORK_OK) return status;
      }
    }
    return is_wrongly_shared() ? LANEWORK_WRONGLY_SHARED : LANEWORK_OK;
  }

  Facts facts() const {
    Facts found;
    for (uint32_t i = 0; i < lanework_counts.parameters; ++i) {
      const auto [slot, offset, bytes] = lanework_parameters[i];
      uint64_t value = 0;
      std::memcpy(&value, static_cast<const std::byte*>(all()[slot].address) + offset, bytes);
      if (value <= 1) (value == 0 ? found.zeros : found.ones) |= 1 << i;
    }
    return found;
  }

  bool has_failed_assertion() const {
    return std::ranges::any_of(log(), [](uint64_t word) { return word != 0; });
  }

 private:
  std::span<uint64_t> log() const {
    return {reinterpret_cast<uint64_t*>(all().data() + all().size()), lanework_counts.log_words};
  }

  bool is_wrongly_shared() const {
    for (size_t i = 0; i < all().size(); ++i) {
      for (size_t other = 0; lanework_slots[i].is_writable && other < all().size(); ++other) {
        if (other != i && all()[i].overlaps(all()[other])) return true;
      }
    }
    return false;
  }

  cpu::SmallBuffer<2048> memory_{lanework_counts.slots * sizeof(BoundBuffer) +
                                 lanework_counts.log_words * sizeof(uint64_t) +
                                 lanework_counts.textures * sizeof(ir::TextureDescriptor)};
};

/// One thread's scratch memory, and its stack if the kernel may need a large one.
class Worker final : Schedule::Code {
 public:
  explicit Worker(const Variant& variant)
      : variant_(variant),
        functions_(lanework_functions[&variant - lanework_variants]),
        memory_(variant.thread_bytes()) {}

  bool has_memory() const { return memory_.data() != nullptr; }

  void work(Schedule& schedule, uint32_t thread) {
    auto call = [&] { schedule.work(thread, *this); };
    if (variant_.own_stack_bytes() == 0) return call();
    call_on_stack(&call, [](void* erased) { (*static_cast<decltype(call)*>(erased))(); }, scratch());
  }

 private:
  std::byte* scratch() const { return memory_.data() + variant_.own_stack_bytes(); }

  bool run_usual(const llvm::KernelArguments& arguments, const cpu::Run& run) override {
    return run.call(functions_[0], variant_.usual, arguments, scratch());
  }
  void run_general(const llvm::KernelArguments& arguments, const cpu::Run& run) override {
    run.call(functions_[1], variant_.general, arguments, scratch());
  }

  const Variant& variant_;
  llvm::KernelFunction* const* functions_;
  cpu::SmallBuffer<8192> memory_;
};

/// Runs a schedule through the host's parallel-for. The first worker's memory is taken beforehand, and any
/// other that gets none leaves its share to the rest; so a call that has begun to write cannot fail.
class HostThreads final : public Schedule::Threads {
 public:
  HostThreads(const lanework_threads* host, const Variant& variant)
      : host_(host), variant_(variant), first_(variant) {}

  bool has_memory() const { return first_.has_memory(); }

  uint32_t count() const {
    if (!host_ || !host_->parallel_for) return 1;
    if (host_->count != 0) return host_->count;
    static std::atomic<uint32_t> processors = 0;
    if (processors == 0) processors = std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
    return processors;
  }

 private:
  void run(Schedule& schedule, uint32_t count) override {
    if (count == 1) return first_.work(schedule, 0);
    schedule_ = &schedule;
    host_->parallel_for(
        host_->context, count,
        [](void* self, uint32_t index) { static_cast<HostThreads*>(self)->task(index); }, this);
  }

  void task(uint32_t index) {
    // A workgroup may wait for an earlier one, and the host may run its tasks one by one in any order.
    const uint32_t thread = variant_.usual.may_wait != 0 ? arrivals_++ : index;
    if (thread == 0) return first_.work(*schedule_, 0);
    if (Worker worker(variant_); worker.has_memory()) worker.work(*schedule_, thread);
  }

  const lanework_threads* host_;
  const Variant& variant_;
  Schedule* schedule_ = nullptr;
  std::atomic<uint32_t> arrivals_ = 0;
  Worker first_;
};

const Variant* variant_for(const Buffers& buffers) {
  const cpu::Features features = cpu::processor_features();
  const Facts facts = buffers.facts();
  for (const Variant& variant : std::span(lanework_variants, lanework_counts.variants)) {
    if ((variant.features & ~features) == 0 && facts.include(variant.facts)) return &variant;
  }
  return nullptr;
}

}  // namespace

/// Of an argument that is a buffer, only the first two members are set.
extern "C" int lanework_run(uint32_t x, uint32_t y, uint32_t z, const lanework_texture* arguments,
                            const lanework_threads* host) {
  static constinit cpu::WorkgroupTimeEstimate pace;
  static constinit const std::atomic<bool> kNotCancelled = false;

  if (runtime::has_too_many_workgroups(x, y, z)) return LANEWORK_TOO_MANY_WORKGROUPS;
  Buffers buffers;
  if (!buffers.has_memory()) return LANEWORK_OUT_OF_MEMORY;
  if (const lanework_status status = buffers.bind(arguments); status != LANEWORK_OK) return status;
  const Variant* variant = variant_for(buffers);
  if (!variant) return LANEWORK_UNSUPPORTED_PROCESSOR;
  if (x == 0 || y == 0 || z == 0) return LANEWORK_OK;

  HostThreads threads(host, *variant);
  if (!threads.has_memory()) return LANEWORK_OUT_OF_MEMORY;
  Schedule schedule(variant->usual, {&kNotCancelled, buffers.all().data(), {x, y, z}}, buffers.all().size(),
                    threads, threads.count(), pace);
  schedule.try_fewer_threads();
  schedule.run_until();
  return buffers.has_failed_assertion() ? LANEWORK_ASSERTION_FAILED : LANEWORK_OK;
}

}  // namespace lanework::aot
