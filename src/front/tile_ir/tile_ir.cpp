#include "front/tile_ir/tile_ir.h"

#include "base/error.h"
#include "front/tile_ir/listing.h"
#include "front/tile_ir/translator.h"

namespace lanework::tile_ir {
namespace {

class Program final : public ir::Program {
 public:
  Program(std::string bytes, std::string name, const std::map<std::string, std::string>& files)
      : bytes_(std::move(bytes)),
        name_(std::move(name)),
        bytecode_(decode(bytes_)),
        source_(make_listing(bytecode_, name_, files)) {}

  const std::shared_ptr<const Source>& source() const { return source_; }

  /// Translates each entry once, which finds its faults and its bindings.
  void check() {
    for (const Function& entry : bytecode_.entries) {
      const ir::Module kernel = translate(bytecode_, entry, source_, ir::Purpose::Running);
      ir::EntryInfo& info = interface_.entries.emplace_back(ir::EntryInfo{
          .name = std::string(entry.name), .workgroup_size = kernel.workgroup_size, .has_warnings = false});
      for (const ValueId parameter : entry.body.parameters) {
        const ir::Variable& buffer = *kernel.buffers()[parameter];
        const ir::Type* scalar = ir::scalar_type(*stored_as(*entry.types[parameter]->inner));
        info.bindings.push_back(interface_.bindings.size());
        interface_.bindings.push_back(
            {.name = std::string(buffer.name),
             .binding = buffer.binding,
             .space = buffer.space,
             .writable = buffer.writable,
             .type = buffer.type->is_scalar() ? buffer.type : types_.array(scalar, 0),
             .is_accessed_by_bytes = buffer.type->stride == 1});
      }
    }
  }

  const ir::Interface& interface() const override { return interface_; }
  const std::vector<Diagnostic>& warnings() const override { return warnings_; }
  std::string_view binary() const override { return bytes_; }

 private:
  ir::Module kernel_of(uint32_t entry, const ir::OverrideValues& /*values*/,
                       const ir::Request& request) const override {
    return translate(bytecode_, bytecode_.entries.at(entry), source_, request.purpose);
  }

  std::string bytes_;
  std::string name_;
  Bytecode bytecode_;
  std::shared_ptr<const Source> source_;
  ir::TypeTable types_;
  ir::Interface interface_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace

ir::Loaded read(std::string bytes, const std::string& name,
                const std::map<std::string, std::string>& files) try {
  auto program = std::make_unique<Program>(std::move(bytes), name, files);
  const std::shared_ptr<const Source> source = program->source();
  try {
    program->check();
  } catch (const CompileError& error) {
    throw Error(Error::Kind::InvalidKernel, render(error.diagnostic, *source));
  }
  return {source, std::move(program)};
} catch (const DecodingError& error) {
  throw Error(Error::Kind::InvalidKernel, fmt::format("{}: error: {}", name, error.what()));
}

}  // namespace lanework::tile_ir
