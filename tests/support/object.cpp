#include "support/object.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <stdexcept>

#include "aot/instruction_sets.h"
#include "runtime/argument_rules.h"
#include "support/scratch_folder.h"
#include "support/shared.h"

namespace lanework::test {
namespace {

namespace fs = std::filesystem;

bool is_foreign(const std::string& target) {
  return aot::instruction_sets({target})[0].is_aarch64() && !aot::instruction_sets({})[0].is_aarch64();
}

bool succeeds(const std::string& command) { return std::system(command.c_str()) == 0; }

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace

std::string why_objects_cannot_run(const std::string& target) {
  if (is_foreign(target)) {
    const bool has_tools =
        succeeds("command -v aarch64-linux-gnu-gcc > /dev/null && command -v qemu-aarch64 > /dev/null");
    return has_tools ? "" : "gcc-aarch64-linux-gnu or qemu-user is absent";
  }
  const aot::InstructionSet least = aot::instruction_sets({target}).back();
  const bool can_run = (least.features & ~cpu::processor_features()) == 0 &&
                       least.is_aarch64() == aot::instruction_sets({})[0].is_aarch64();
  return can_run ? "" : "this processor lacks " + target;
}

Buffers run_object(const std::string& target, const Module& module, Buffers buffers, Workgroups workgroups,
                   const KernelOptions& options) {
  const ScratchFolder scratch;
  const fs::path& folder = scratch.path();
  const Object object = module.emit_object({"kernel", {target}}, options);
  write_file(folder / "kernel.o", object.code);
  write_file(folder / "kernel.h", object.header);

  std::vector<const Binding*> used;
  for (const uint32_t index : module.entry_point(options.entry).bindings)
    used.push_back(&module.bindings()[index]);
  std::ranges::sort(used, {}, [](const Binding* one) { return std::tuple(one->group, one->binding, one); });
  std::vector<Bytes*> given;
  std::string arguments;
  std::string files;
  for (const Binding* binding : used) {
    const auto named =
        std::ranges::find_if(buffers, [&](const auto& one) { return Target(one.first).matches(*binding); });
    if (named == buffers.end()) throw std::runtime_error("no buffer is given for " + binding->name);
    // A buffer of lanework's own may end inside an element, but the caller's may not.
    size_t size = named->second.size();
    while (runtime::Elements::of(*binding->type).missing_from(size) != 0) --size;
    write_file(folder / fmt::format("f{}", given.size()),
               {reinterpret_cast<const char*>(named->second.data()), size});
    arguments += fmt::format("BUFFER({}),", given.size());
    files += fmt::format(" f{}", given.size());
    given.push_back(&named->second);
  }

  const bool foreign = is_foreign(target);
  if (!succeeds(fmt::format(
          "cd '{}' && ({} -Wall -Wno-unknown-pragmas -Werror -include kernel.h '{}/bench/driver.c' kernel.o "
          "'-DARGUMENTS={}' && {} ./a.out {} {} {} 0{}) 2> errors",
          folder.string(), foreign ? "aarch64-linux-gnu-gcc" : "cc -nodefaultlibs -Wl,--no-as-needed -lc",
          LANEWORK_SOURCE_DIR, arguments, foreign ? "qemu-aarch64 -L /usr/aarch64-linux-gnu" : "",
          workgroups.x, workgroups.y, workgroups.z, files)))
    throw std::runtime_error("the object did not link or run: " + read_text(folder / "errors"));
  for (size_t i = 0; i < given.size(); ++i) {
    std::ifstream(folder / fmt::format("f{}.out", i), std::ios::binary)
        .read(reinterpret_cast<char*>(given[i]->data()), std::ssize(*given[i]));
  }
  return buffers;
}

}  // namespace lanework::test
