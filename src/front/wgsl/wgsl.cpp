#include "front/wgsl/wgsl.h"

#include "base/limits.h"
#include "front/wgsl/aliasing.h"
#include "front/wgsl/binder.h"
#include "front/wgsl/entry_points.h"
#include "front/wgsl/kernel.h"
#include "front/wgsl/parser.h"
#include "front/wgsl/resolver.h"
#include "front/wgsl/uniformity.h"

namespace lanework::wgsl {
namespace {

class Program final : public ir::Program {
 public:
  Program(std::shared_ptr<const Source> source, const std::optional<Extensions>& extensions)
      : source_(std::move(source)), syntax_(*source_) {
    parse(syntax_, extensions);
    bind(syntax_);
    typed::Module module(syntax_, types_);
    Resolver resolver(module, nullptr);
    for (const ast::Decl* decl : syntax_.ordered) resolver.resolve(*decl);
    reflection_ = reflect(module);
    check_aliasing(module);
    check_uniformity(module);
    warnings_ = std::move(module.warnings);
  }

  const ir::Interface& interface() const override { return reflection_.interface; }
  const std::vector<Diagnostic>& warnings() const override { return warnings_; }

  ir::Module kernel_of(uint32_t entry, const ir::OverrideValues& values,
                       const ir::Request& request) const override {
    const ast::Decl& decl = *reflection_.entries.at(entry);
    if (const typed::Stage stage = interface().entries[entry].stage; stage != typed::Stage::Compute) {
      throw Fault(decl.span, "'{}' cannot run: it is a {} entry point, and only compute is supported",
                  decl.name, typed::name_of(stage));
    }
    GivenValues given;
    for (const auto& [index, value] : values) given[reflection_.overrides.at(index)] = value;
    return build_kernel(source_, syntax_, decl, given, request.purpose);
  }

 private:
  std::shared_ptr<const Source> source_;
  ast::Module syntax_;
  ir::TypeTable types_;  ///< Owns the types that the interface refers to.
  Reflection reflection_;
  std::vector<Diagnostic> warnings_;
};

}  // namespace

std::unique_ptr<ir::Program> read(std::shared_ptr<const Source> source,
                                  const std::optional<Extensions>& extensions) {
  if (source->text().size() > limits::kSourceBytes) {
    throw Fault({}, "the source has {} bytes; the limit is {} MiB", source->text().size(),
                limits::kSourceBytes >> 20);
  }
  return std::make_unique<Program>(std::move(source), extensions);
}

}  // namespace lanework::wgsl
