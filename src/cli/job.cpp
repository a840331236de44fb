#include "cli/job.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <list>

#include "base/file.h"
#include "cli/buffer_stream.h"
#include "cli/png_texture.h"
#include "cli/print.h"
#include "cli/report.h"
#include "cli/source.h"
#include "cli/texel_array.h"
#include "host/layout.h"
#include "host/texture_array.h"
#include "runtime/textures.h"

namespace lanework::cli {
namespace {

std::string example_source(const Binding& binding) {
  if (binding.is_sampler())
    return binding.is_comparison ? R"('{"compare": "less"}')" : R"('{"filter": "linear"}')";
  if (binding.texture) return fmt::format("zeros:{}", size_form_of(*binding.texture));
  return tail_of(*binding.type) ? "zeros:N" : "zeros";
}

std::string subject_of(Place place) { return fmt::format("binding '{}'", place.name()); }

}  // namespace

Job::Job(const Shader& shader, Device device, Kernel kernel)
    : shader_(shader), settings_(shader.settings), device_(std::move(device)), kernel_(std::move(kernel)) {
  if (!settings_.workgroups) refuse("--workgroups X[,Y[,Z]] is required");
  for (const uint32_t index : shader.entry().bindings) check_bound({&shader.module.bindings()[index]});
  for (const Assignment& bind : settings_.binds) {
    const auto [binding, level] = shader.place(bind.name);
    if (level != 0) check_bound({binding, level - 1});
  }
  for (const std::string& target : settings_.prints) check_output(target);
  for (const Assignment& save : settings_.saves) check_save(save);
  dispatch_options_.threads = settings_.threads.value_or(0);
  if (settings_.timeout) dispatch_options_.timeout.emplace(*settings_.timeout);
}

void Job::check_bound(Place place) const {
  if (shader_.bind_of(place)) return;
  const Binding& binding = *place.binding;
  const std::string_view shell_escape = binding.name.starts_with('$') ? "\\" : "";
  refuse("{}binding '{}' ({}:{}) is missing: expected {} {}, as in --bind {}{}={}",
         place.level == 0 ? "" : fmt::format("level {} of ", place.level), binding.name, binding.group,
         binding.binding, binding.is_sampler() ? "JSON for" : "data for", binding.type->name, shell_escape,
         place.name(), example_source(binding));
}

void Job::check_output(const std::string& target) const {
  const Binding& binding = *shader_.place(target).binding;
  if (binding.is_sampler()) refuse("'{}' is a sampler, which cannot be printed or saved", target);
  check_bound({&binding});
}

void Job::check_save(const Assignment& save) const {
  check_output(save.name);
  const std::string extension = extension_of(save.value);
  const Binding& binding = *shader_.place(save.name).binding;
  const bool is_texture = takes_texture(binding, shader_.format_of(binding));
  if (extension != ".npy" && extension != ".bin" && (extension != ".png" || !is_texture)) {
    refuse("--save {}: expected a {}.npy or .bin file, not '{}'", save.name, is_texture ? ".png, " : "",
           save.value);
  }
  if (std::ranges::count(settings_.saves, save.value, &Assignment::value) > 1) {
    refuse("--save is given twice for '{}'", save.value);
  }
  AtomicFile::check(save.value);
}

Contents Job::load(const Binding& binding) const {
  std::vector<Texture> levels;
  for (Place place{&binding}; const Assignment* bind = shader_.bind_of(place); ++place.level) {
    Contents contents = concerning(subject_of(place), [&] {
      if (bind->value.starts_with(kSame))
        refuse("a texture's levels lie together, so one cannot be '{}'", bind->value);
      const std::string format = levels.empty() ? shader_.format_of(binding) : levels[0].shape().format;
      return load_source(bind->value, binding, format, device_, settings_.seed.value_or(0) + place.level);
    });
    if (!contents.texture || !shader_.bind_of({&binding, 1})) return contents;
    levels.push_back(*contents.texture);
  }
  return Contents::of(concerning(subject_of({&binding}), [&] { return join_levels(levels, device_); }));
}

Contents Job::share(const Binding& binding, Place owner, bool is_one_level) const {
  if (shader_.bind_of({&binding, 1}))
    refuse("it shares the levels of '{}', so it cannot have its own", owner.name());
  const Contents& whole = contents_.at(owner.binding);
  const std::string format = shader_.format_of(binding);
  const bool needs_texture = binding.kind == Binding::Kind::Handle && binding.texture;
  if (binding.is_sampler() != owner.binding->is_sampler() || (needs_texture && !whole.texture))
    refuse("{} cannot share '{}', which is {}", binding.type->name, owner.name(), owner.binding->type->name);
  if (!whole.texture && format.empty()) return {whole.buffer};
  if (!whole.texture) return Contents::of({whole.buffer, row_of(whole.buffer.size(), format)});
  const Texture texture = is_one_level ? whole.texture->level(owner.level) : *whole.texture;
  if (!binding.texture) return {texture};
  TextureShape shape = texture.shape();
  if (!format.empty()) shape.format = format;
  return Contents::of({texture, shape});
}

void Job::load_buffers() {
  const bool first_time = contents_.empty();
  arguments_.clear();
  contents_.clear();
  std::vector<std::pair<const Assignment*, Place>> sharers;
  for (const Assignment& bind : settings_.binds) {
    const Place place = shader_.place(bind.name);
    if (place.level != 0) continue;
    const Binding& binding = *place.binding;
    if (const auto owner = concerning(subject_of(place), [&] { return shader_.owner_of(bind.value); })) {
      sharers.emplace_back(&bind, *owner);
      continue;
    }
    Contents contents = load(binding);
    if (first_time && !contents.note.empty()) {
      fmt::print(stderr, "lanework: note: {}: '{}': {}\n", subject_of(place), bind.value, contents.note);
    }
    // A kernel can be specialised on a constant, even on a GPU.
    const bool is_parameter =
        binding.kind == Binding::Kind::Uniform && binding.type->kind == Type::Kind::Scalar;
    arguments_.push_back({binding.name, is_parameter
                                            ? Buffer::constant(contents.buffer.to_vector<std::byte>())
                                            : contents.buffer});
    contents_.emplace(&binding, std::move(contents));
  }
  for (const auto& sharer : sharers) {
    const Binding& binding = shader_.binding(sharer.first->name);
    const bool is_one_level = sharer.first->value.find('@') != std::string::npos;
    Contents contents =
        concerning(subject_of({&binding}), [&] { return share(binding, sharer.second, is_one_level); });
    arguments_.push_back({binding.name, contents.buffer});
    contents_.emplace(&binding, std::move(contents));
  }
  check_texture_outputs();
}

void Job::check_texture_outputs() const {
  for (const std::string& target : settings_.prints)
    concerning("--print " + target, [&] { output_at(shader_.place(target)); });
  for (const Assignment& save : settings_.saves) {
    concerning("--save " + save.name, [&] {
      const std::optional<Texture> texture = output_at(shader_.place(save.name)).contents.texture;
      if (extension_of(save.value) != ".png") return;
      if (!texture) refuse("it is not bound to a texture");
      check_fits_png(texture->shape());
    });
  }
}

Job::Output Job::output_at(Place place) const {
  const Contents& contents = contents_.at(place.binding);
  const std::optional<TextureType>& type = place.binding->texture;
  if (!contents.texture || !type) return {contents, *place.binding->type};
  runtime::check_shape(*place.binding, *type, contents.texture->shape());
  const Texture level = contents.texture->level(place.level);
  Output output{Contents::of(level), texel_array_type(level.shape(), type->dimension)};
  output.contents.raw_array = contents.raw_array;
  return output;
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
    const Output output = output_at(shader_.place(target));
    print_value(output.contents.buffer, output.type);
  }
  flush_output();
  for (const auto& [target, path] : settings_.saves) {
    const auto [contents, type] = output_at(shader_.place(target));
    AtomicFile& file = files.emplace_back(path);
    if (extension_of(path) == ".npy") {
      save_npy(contents, type, file);
    } else if (extension_of(path) == ".png" && contents.texture) {
      save_png(*contents.texture, device_, file);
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
    if (!binding.writable) continue;
    const auto [contents, type] = output_at({&binding});
    std::string heading = fmt::format("{}: {}", binding.name, binding.type->name);
    if (contents.texture)
      heading += fmt::format(", {} texels of {}", host::spell_extents(contents.texture->shape()), type.name);
    print_summary(contents.buffer, type, heading);
    any = true;
  }
  if (!any) fmt::print("'{}' ran; it writes no buffer\n", shader_.entry().name);
}

uint64_t Job::buffer_bytes() const {
  uint64_t total = 0;
  for (const auto& [binding, contents] : contents_)
    total += shader_.owner_of(shader_.bind_of({binding})->value) ? 0 : contents.buffer.size();
  return total;
}

}  // namespace lanework::cli
