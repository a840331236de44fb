#include "webgpu/shader.h"

#include "base/limits.h"
#include "front/wgsl/wgsl.h"

namespace lanework::webgpu {
namespace {

wgsl::Extensions extensions_of(const Capabilities& capabilities) {
  wgsl::Extensions extensions;
  if (capabilities.has(WGPUFeatureName_ShaderF16)) extensions.offered.emplace_back("f16");
  if (capabilities.has(kNativeSubgroups)) extensions.implied.emplace_back("subgroups");
  if (capabilities.has(kNativeSubgroups) || capabilities.has(WGPUFeatureName_Subgroups))
    extensions.offered.emplace_back("subgroups");
  return extensions;
}

void read(ShaderModule& module, const WGPUShaderModuleDescriptor& descriptor) {
  const auto* given = find_chained<WGPUShaderSourceWGSL>(descriptor.nextInChain, WGPUSType_ShaderSourceWGSL);
  require(given, "{} is not WGSL, which is the only language taken here", module);
  const std::string_view text = text_of(given->code);
  require(text.size() <= limits::kSourceBytes, "{} is larger than the limit of {} MiB", module,
          limits::kSourceBytes >> 20);
  module.source = std::make_shared<Source>(module.label.empty() ? "<wgsl>" : module.label, std::string(text));
  try {
    module.program = wgsl::read(module.source, extensions_of(module.device->capabilities));
    module.diagnostics = module.program->warnings();
  } catch (const CompileError& error) {
    module.diagnostics = {error.diagnostic};
    throw Refusal{render(error.diagnostic, *module.source)};
  }
}

/// Converts a diagnostic to WebGPU's form. Columns, offsets and lengths are in UTF-8 bytes.
WGPUCompilationMessage message_of(const Diagnostic& diagnostic, const Source& source) {
  WGPUCompilationMessage message{
      .message = view_of(diagnostic.message),
      .type = diagnostic.severity == Severity::Error     ? WGPUCompilationMessageType_Error
              : diagnostic.severity == Severity::Warning ? WGPUCompilationMessageType_Warning
                                                         : WGPUCompilationMessageType_Info};
  if (!diagnostic.span.known()) return message;
  const uint32_t line = source.line_of(diagnostic.span.begin);
  message.lineNum = line;
  message.linePos = diagnostic.span.begin - source.line(line).begin + 1;
  message.offset = diagnostic.span.begin;
  message.length = diagnostic.span.end - diagnostic.span.begin;
  return message;
}

}  // namespace
}  // namespace lanework::webgpu

using namespace lanework::webgpu;

WGPUShaderModule wgpuDeviceCreateShaderModule(WGPUDevice device,
                                              const WGPUShaderModuleDescriptor* descriptor) {
  return of(device)->create<ShaderModule>("createShaderModule", label_of(descriptor),
                                          [&](ShaderModule& module) { read(module, *descriptor); });
}

WGPUFuture wgpuShaderModuleGetCompilationInfo(WGPUShaderModule handle, WGPUCompilationInfoCallbackInfo info) {
  const Ref<ShaderModule> module = of(handle);
  return module->device->instance().fulfilled(info, [=] {
    std::vector<WGPUCompilationMessage> messages;
    for (const auto& diagnostic : module->diagnostics)
      messages.push_back(message_of(diagnostic, *module->source));
    const WGPUCompilationInfo all{.messageCount = messages.size(), .messages = messages.data()};
    call_back(info, WGPUCompilationInfoRequestStatus_Success, &all);
  });
}
