// The private state of the public handle classes.
#pragma once

#include <memory>
#include <new>
#include <string>
#include <system_error>
#include <vector>

#include "base/diagnostic.h"
#include "base/process_exit.h"
#include "ir/program.h"
#include "lanework/lanework.h"
#include "runtime/backend.h"
#include "runtime/provided_buffers.h"
#include "runtime/recipe.h"
#include "runtime/textures.h"
#include "runtime/variants.h"

namespace lanework {

struct Device::State {
  std::string name;
  std::shared_ptr<runtime::Backend> backend;
};

struct Buffer::State {
  std::shared_ptr<const Device::State> device;  ///< Null for a constant.
  uint64_t size = 0;
  std::shared_ptr<runtime::Memory> memory;
  bool is_wrapped = false;
  std::shared_ptr<const runtime::TextureLayout> texture;
  std::optional<Sampler> sampler;
};

struct Module::State {
  State(std::shared_ptr<const Source> text, std::unique_ptr<ir::Program> checked,
        std::optional<Language> written_in = {}, std::map<std::string, std::string> included = {});

  runtime::Recipe recipe_for(const Module& module, const KernelOptions& options) const {
    runtime::Recipe recipe{source, program};
    recipe.apply(module, options);
    return recipe;
  }
  std::shared_ptr<const Source> source;
  std::optional<Language> language;
  std::map<std::string, std::string> includes;
  std::shared_ptr<const ir::Program> program;
  std::vector<EntryPoint> entry_points;
  std::vector<Binding> bindings;
  std::vector<Override> overrides;
  std::vector<std::string> warnings;
  mutable runtime::Globals globals;
};

struct Kernel::State {
  /// It is also given the Buffer in each slot.
  using Work = std::function<runtime::Outcome(const runtime::Dispatch&, std::span<const Buffer* const>)>;
  using Prepare = std::function<void(const runtime::Dispatch&)>;

  /// What goes in one of the kernel's buffers. If it has none of these, it is the log.
  struct Slot {
    const Binding* binding = nullptr;
    std::optional<Buffer> global;
    bool is_descriptor = false;  ///< Of the texture in the slot before.
  };

  std::shared_ptr<const Device::State> device;
  Module module;
  runtime::Recipe recipe;
  const EntryPoint* entry = nullptr;
  std::array<uint32_t, 3> workgroup_size{};
  bool needs_wide_alignment = false;  ///< Whether its buffers must be aligned to 16 bytes.
  std::vector<Slot> slots;            ///< The buffers, and then the samplers.
  size_t buffer_count = 0;
  std::vector<size_t> handle_slots;  ///< The slot of each ir::Handle.
  std::shared_ptr<const ir::Log> log;
  bool is_cached = true;
  std::unique_ptr<runtime::Variants> variants;

  const Source& source() const { return *module.state_->source; }

  /// Fills in the slots and the handles of a whole kernel.
  void assign_slots(const ir::Module& kernel, const Device& owner);
  /// The recipe for the textures and samplers of a dispatch.
  runtime::Recipe recipe_for(const runtime::Dispatch& dispatch) const;

  /// Returns the variant for a dispatch, compiling it if necessary. If `can_stop` is set, it returns null
  /// once the dispatch is cancelled.
  static const runtime::Executable* variant_for(const std::shared_ptr<const State>& self,
                                                const runtime::Dispatch& dispatch, bool can_stop);
  /// Validates a call, then runs `prepare` and `work`, unless the dispatch is empty. The timeout starts after
  /// `prepare`.
  runtime::Outcome run(Workgroups workgroups, std::span<const Argument> arguments,
                       const DispatchOptions& options, const Work& work, const Prepare& prepare = {}) const;
  /// Checks the arguments, and puts each in its slot.
  void bind(std::span<const Argument> arguments, std::span<const Buffer*> buffers) const;
  void check_argument(const Binding& binding, const Buffer::State& given) const;
  ir::Handles handles_of(std::span<const Buffer* const> buffers) const;
  [[noreturn]] void throw_cancelled(const DispatchOptions& options) const;
};

namespace runtime {

/// The binding that a kernel's resource was made from.
const Binding& binding_of(const ir::Variable& resource, const Module& module, const EntryPoint& entry);

[[noreturn]] inline void refuse(const std::string& message) {
  throw Error(Error::Kind::InvalidCall, message);
}

/// Runs `work`, and translates its exceptions to Error. Diagnostics are rendered against `source`.
template <typename Work>
auto reporting_errors(const Source& source, Work&& work) {
  try {
    return work();
  } catch (const CompileError& error) {
    throw Error(Error::Kind::InvalidKernel, render(error.diagnostic, source));
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw Error(Error::Kind::Unavailable, "out of memory while working on '" + source.name() + "'");
  } catch (const std::system_error& error) {
    throw Error(Error::Kind::Unavailable, error.what());
  } catch (const std::exception& error) {
    throw Error(Error::Kind::Internal,
                std::string("internal error: ") + error.what() + "; this is a bug in lanework");
  }
}

}  // namespace runtime
}  // namespace lanework
