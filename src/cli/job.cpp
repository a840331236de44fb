#include "cli/job.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>

#include "base/file.h"
#include "cli/buffer_stream.h"
#include "cli/print.h"
#include "cli/report.h"
#include "cli/source.h"
#include "host/layout.h"

namespace lanework::cli {

Job::Job(const Shader& shader, Device device, Kernel kernel)
    : shader_(shader), settings_(shader.settings), device_(std::move(device)), kernel_(std::move(kernel)) {
  if (!settings_.workgroups) refuse("--workgroups X[,Y[,Z]] is required");
  for (const uint32_t index : shader.entry().bindings) check_bound(shader.module.bindings()[index]);
  for (const std::string& target : settings_.prints) check_bound(shader.binding(target));
  for (const Assignment& save : settings_.saves) check_save(save);
  dispatch_options_.threads = settings_.threads.value_or(0);
  if (settings_.timeout) dispatch_options_.timeout.emplace(*settings_.timeout);
}

void Job::check_bound(const Binding& binding) const {
  if (std::ranges::find(settings_.binds, binding.name, &Assignment::name) != settings_.binds.end()) return;
  const std::string_view shell_escape = binding.name.starts_with('$') ? "\\" : "";
  refuse("binding '{0}' ({1}:{2}) is missing: expected data for {3}, as in --bind {4}{0}={5}", binding.name,
         binding.group, binding.binding, binding.type->name, shell_escape,
         host::tail_of(*binding.type) ? "zeros:N" : "zeros");
}

const Binding* Job::owner_of(const std::string& source) const {
  constexpr std::string_view kSame = "same:";
  if (!source.starts_with(kSame)) return nullptr;
  const Binding& owner = shader_.binding(source.substr(kSame.size()));
  const auto bind = std::ranges::find(settings_.binds, owner.name, &Assignment::name);
  if (bind == settings_.binds.end() || bind->value.starts_with(kSame))
    refuse("'{}' needs '{}' to be bound to data of its own", source, owner.name);
  return &owner;
}

void Job::check_save(const Assignment& save) const {
  check_bound(shader_.binding(save.name));
  const std::string extension = extension_of(save.value);
  if (extension != ".npy" && extension != ".bin") {
    refuse("--save {}: expected a .npy or .bin file, not '{}'", save.name, save.value);
  }
  if (std::ranges::count(settings_.saves, save.value, &Assignment::value) > 1) {
    refuse("--save is given twice for '{}'", save.value);
  }
  AtomicFile::check(save.value);
}

void Job::load_buffers() {
  const bool first_time = contents_.empty();
  arguments_.clear();
  contents_.clear();
  std::vector<std::pair<const Binding*, const Binding*>> sharers;
  for (const Assignment& bind : settings_.binds) {
    const Binding& binding = shader_.binding(bind.name);
    const std::string subject = fmt::format("binding '{}'", binding.name);
    if (const Binding* owner = concerning(subject, [&] { return owner_of(bind.value); })) {
      sharers.emplace_back(&binding, owner);
      continue;
    }
    Contents contents = concerning(
        subject, [&] { return load_source(bind.value, binding, device_, settings_.seed.value_or(0)); });
    if (first_time && !contents.note.empty()) {
      fmt::print(stderr, "lanework: note: {}: '{}': {}\n", subject, bind.value, contents.note);
    }
    // A kernel can be specialised on a constant, even on a GPU.
    const bool is_parameter =
        binding.kind == Binding::Kind::Uniform && binding.type->kind == Type::Kind::Scalar;
    arguments_.push_back({binding.name, is_parameter
                                            ? Buffer::constant(contents.buffer.to_vector<std::byte>())
                                            : contents.buffer});
    contents_.emplace(&binding, std::move(contents));
  }
  for (const auto& [binding, owner] : sharers) {
    const Buffer buffer = contents_.at(owner).buffer;
    arguments_.push_back({binding->name, buffer});
    contents_.emplace(binding, Contents{buffer});
  }
}

CheckReport Job::check(CheckOptions options) const {
  options.timeout = timeout();
  options.threads = dispatch_options_.threads;
  return kernel_.check(workgroups(), arguments_, options);
}

DispatchResult Job::dispatch() const {
  try {
    return kernel_.dispatch(*settings_.workgroups, arguments_, dispatch_options_);
  } catch (const Error& error) {
    // A GPU cannot be stopped, and freeing its memory would wait for it.
    if (error.kind() == Error::Kind::Cancelled && device_.name() == "cuda") std::_Exit(report(error));
    throw;
  }
}

void Job::write_outputs() const {
  std::list<AtomicFile> files;
  for (const std::string& target : settings_.prints) {
    const Binding& binding = shader_.binding(target);
    print_value(contents_.at(&binding).buffer, *binding.type);
  }
  flush_output();
  for (const auto& [target, path] : settings_.saves) {
    const Binding& binding = shader_.binding(target);
    const Contents& contents = contents_.at(&binding);
    AtomicFile& file = files.emplace_back(path);
    if (extension_of(path) == ".npy") {
      save_npy(contents, *binding.type, file);
    } else {
      BufferReader(contents.buffer).get_all(contents.buffer.size(), [&](auto piece) { file.write(piece); });
    }
  }
  for (AtomicFile& file : files) file.commit();
}

void Job::summarise_written_buffers() const {
  bool any = false;
  for (const uint32_t index : shader_.entry().bindings) {
    const Binding& binding = shader_.module.bindings()[index];
    if (binding.writable) print_summary(contents_.at(&binding).buffer, binding);
    any |= binding.writable;
  }
  if (!any) fmt::print("'{}' ran; it writes no buffer\n", shader_.entry().name);
}

uint64_t Job::buffer_bytes() const {
  uint64_t total = 0;
  for (const Assignment& bind : settings_.binds)
    total += owner_of(bind.value) ? 0 : contents_.at(&shader_.binding(bind.name)).buffer.size();
  return total;
}

}  // namespace lanework::cli
