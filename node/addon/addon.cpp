// The addon: webgpu.h's functions for JavaScript, with numbers for handles and flat lists for descriptors.
#include "binding.h"

namespace lanework::node {
namespace {

void release(Context& context, uint32_t number) {
  context.objects.remove(number);
  context.report_memory();
}

void set_label(Context& context, uint32_t number, WGPUStringView label) {
  context.objects[number].set_label(label);
}

void detach(Context& context, napi_value array_buffer) {
  // It fails only if the program has transferred the buffer, which detaches it too.
  napi_detach_arraybuffer(context.env, array_buffer);
}

/// Takes the callback that receives all replies, and returns an object with the addon's functions.
napi_value open(napi_env env, napi_callback_info info) try {
  size_t count = 1;
  napi_value receiver = nullptr;
  napi_get_cb_info(env, info, &count, &receiver, nullptr, nullptr);
  auto owned = std::make_unique<Context>(env);
  owned->mailbox.emplace(env, receiver, owned->objects);
  // Cleanup hooks run in reverse order, so this one runs before Node closes the mailbox's thread-safe
  // function.
  Context* context = owned.release();
  napi_add_env_cleanup_hook(env, [](void* ended) { delete static_cast<Context*>(ended); }, context);

  const std::vector<Function> general{
      {"release", bound<release>}, {"setLabel", bound<set_label>}, {"detach", bound<detach>}};
  napi_value functions = nullptr;
  napi_create_object(env, &functions);
  for (const auto& group :
       {general, adapter_functions(), device_functions(), command_functions(), texture_functions()}) {
    for (const auto& [name, callback] : group) {
      napi_value function = nullptr;
      napi_create_function(env, name, NAPI_AUTO_LENGTH, callback, context, &function);
      napi_set_named_property(env, functions, name, function);
    }
  }
  return functions;
} catch (const Misuse& misuse) {
  napi_throw_type_error(env, nullptr, misuse.message);
  return nullptr;
}

}  // namespace
}  // namespace lanework::node

NAPI_MODULE_INIT() {
  napi_create_function(env, "open", NAPI_AUTO_LENGTH, lanework::node::open, nullptr, &exports);
  return exports;
}
