#include <algorithm>
#include <cctype>
#include <filesystem>
#include <vector>

#include "base/defaults_comments.h"
#include "base/file.h"
#include "front/wgsl/wgsl.h"
#include "host/npy_header.h"
#include "host/sampler.h"
#include "host/texture_array.h"
#include "webgpu/watch.h"

namespace lanework::webgpu {
namespace {

namespace fs = std::filesystem;

/// Returns the name of a dump's folder: the shader's label reduced to shell-safe characters, then a hash that
/// identifies the dispatch.
std::string name_for(const Code& code, const runtime::Dispatch& dispatch) {
  constexpr size_t kLongestLabel = 48;
  std::string name;
  for (const char letter : code.recipe.source->name().substr(0, kLongestLabel)) {
    if (std::isalnum(static_cast<unsigned char>(letter)) != 0) {
      name += letter;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();

  std::string key = fmt::format("{}\n{}\n", code.recipe.source->text(), code.recipe.key());
  for (const uint32_t count : dispatch.workgroups) key += fmt::format(" {}", count);
  for (const runtime::BoundBuffer& buffer : dispatch.buffers) key += fmt::format(" {}", buffer.size);
  for (const uint32_t slot : dispatch.constants) {
    const ir::TextureDescriptor& texture = dispatch.buffers[slot].descriptor();
    key += fmt::format(" {}x{}x{}x{}", texture.width, texture.height, texture.depth, texture.levels);
  }
  return fmt::format("{}-{:016x}", name.empty() ? "wgsl" : name, std::hash<std::string>()(key));
}

/// Removes the colon from comments such as `// lanework: --strict`, so that `lanework run` does not take
/// default options from them.
std::string without_defaults(std::string text) {
  for (const std::string_view comment : defaults_comments(text)) text[comment.data() - text.data() - 1] = ' ';
  return text;
}

/// Returns the `enable` directives that the device implies but a standalone file needs. They contain no
/// newline, so line numbers do not change.
std::string_view missing_directives(const Code& code) try {
  wgsl::read(code.recipe.source);
  return "";
} catch (const CompileError&) {
  return "enable subgroups; ";
}

void save(const fs::path& path, std::span<const std::byte> bytes) {
  AtomicFile file(path);
  file.write(bytes);
  file.commit();
}

/// The bytes of a binding, less any partial element at the end, which `lanework run` would refuse.
std::vector<std::byte> contents_of(const ir::Variable& variable, const runtime::BoundBuffer& bound,
                                   runtime::Backend& backend) {
  const ir::RuntimeArray array = ir::runtime_array_of(variable.type);
  const uint64_t whole_elements =
      array.type ? bound.size - (bound.size - array.offset) % array.type->stride : 0;
  std::vector<std::byte> bytes(std::max<uint64_t>(whole_elements, variable.type->size));
  backend.copy(bytes.data(), bound.address, bytes.size());
  backend.finish();
  return bytes;
}

/// Saves each level of a texture, and returns the options that bind them. `slots` has its texels and its
/// descriptor.
std::string save_texture(const fs::path& folder, const ir::Variable& variable, ir::Dimension dimension,
                         const TexelFormat& format, std::span<const runtime::BoundBuffer> slots,
                         runtime::Backend& backend) {
  const ir::TextureDescriptor& descriptor = slots[1].descriptor();
  const bool is_3d = dimension == ir::Dimension::D3;
  std::string options = fmt::format(" --format {}={}", variable.name, format.name);
  for (uint32_t level = 0; level < descriptor.levels; ++level) {
    const auto [width, height, depth] = descriptor.extents(level, is_3d);
    const host::ArrayType array = host::array_type_of(
        {std::string(format.name), width, height, is_3d ? depth : 1, is_3d ? 1 : depth}, dimension);
    std::string bytes = host::npy_header(array);
    const size_t header = bytes.size();
    bytes.resize(header + array.bytes());
    const uint64_t offset = uint64_t{descriptor.offsets[level]} * format.bytes();
    backend.copy(&bytes[header], static_cast<const std::byte*>(slots[0].address) + offset, array.bytes());
    backend.finish();
    const std::string suffix = level == 0 ? "" : fmt::format("@{}", level);
    const std::string file = fmt::format("{}_{}{}.npy", variable.group, variable.binding, suffix);
    save(folder / file, std::as_bytes(std::span(bytes)));
    options += fmt::format(" --bind {}{}={}", variable.name, suffix, file);
  }
  return options;
}

}  // namespace

void dump(const Code& code, const runtime::Dispatch& dispatch, const std::string& folder) {
  const fs::path own = fs::path(folder) / name_for(code, dispatch);
  if (fs::exists(own / "run.sh")) return;
  fs::create_directories(own);
  const std::string shader =
      without_defaults(std::string(code.recipe.source->text())).insert(0, missing_directives(code));
  save(own / "shader.wgsl", std::as_bytes(std::span(shader)));

  const ir::Interface& interface = code.recipe.program->interface();
  const auto [x, y, z] = dispatch.workgroups;
  std::string line = fmt::format("lanework run shader.wgsl --entry {} --workgroups {},{},{}",
                                 interface.entries[code.recipe.entry].name, x, y, z);
  for (const auto& [index, value] : code.recipe.values) {
    const ir::OverrideInfo& info = interface.overrides[index];
    line += fmt::format(" --set {}={}", info.name, to_double(info.type, value.bits()));
  }
  if (const uint32_t size = code.recipe.options.subgroup_size; size != ir::CompileOptions().subgroup_size)
    line += fmt::format(" --subgroup-size {}", size);
  const ir::Module kernel = code.whole_kernel();
  for (const ir::Variable* buffer : kernel.buffers()) {
    const std::string file = fmt::format("{}_{}.bin", buffer->group, buffer->binding);
    save(own / file, contents_of(*buffer, dispatch.buffers[buffer->slot], *code.backend));
    line += fmt::format(" --bind {}={}", buffer->name, file);
  }
  std::span<const runtime::BoundBuffer> slots = dispatch.buffers.subspan(kernel.buffers().size());
  auto handle = dispatch.handles.begin();
  for (const ir::Variable* variable : ir::handle_variables(kernel)) {
    if (const std::optional<ir::Texture>& texture = variable->type->texture) {
      line += save_texture(own, *variable, texture->dimension, *handle->format, slots, *code.backend);
      slots = slots.subspan(2);
    } else {
      line += fmt::format(" --bind {}='{}'", variable->name, host::to_json(handle->sampler));
    }
    ++handle;
  }
  const std::string script = fmt::format("cd \"$(dirname \"$0\")\" || exit\n{} \"$@\"\n", line);
  save(own / "run.sh", std::as_bytes(std::span(script)));
}

}  // namespace lanework::webgpu
