// Wraps a C or C++ function for JavaScript, converting the arguments according to its parameter types.
#pragma once

#include <array>
#include <exception>
#include <tuple>
#include <type_traits>
#include <utility>

#include "mailbox.h"
#include "objects.h"
#include "values.h"

namespace lanework::node {

/// What the addon keeps for each JavaScript thread.
struct Context {
  napi_env env;
  Objects objects;
  /// Declared last so that it is destroyed first: nothing may be delivered while the objects are released.
  std::optional<Mailbox> mailbox;

  template <Handle T>
  T find(uint32_t number) const {
    return objects[number].as<T>();
  }
  template <Handle T>
  T find_or_null(uint32_t number) const {
    return number == 0 ? nullptr : find<T>(number);
  }

  /// Reports native memory to V8, so that it collects the small JavaScript wrappers that hold it sooner.
  void report_memory() {
    int64_t total = 0;
    if (const int64_t growth = objects.take_growth()) napi_adjust_external_memory(env, growth, &total);
  }

  /// Adds a buffer or a texture, which may be null.
  uint32_t add_with_memory(Object object, uint64_t size) {
    // An invalid object may have any size, and V8 aborts if an absurd amount of external memory is reported.
    constexpr uint64_t kMostBytes = uint64_t{1} << 32;
    const uint32_t number = objects.add(std::move(object));
    if (number != 0 && size <= kMostBytes) objects.set_contents(number, static_cast<int64_t>(size));
    report_memory();
    return number;
  }
};

template <typename T>
auto read(Context& context, napi_value value) {
  if constexpr (std::is_same_v<T, napi_value>) {
    return value;
  } else if constexpr (Handle<T>) {
    return context.find<T>(read<uint32_t>(context, value));
  } else if constexpr (std::is_same_v<T, WGPUStringView>) {
    return read_text(context.env, value);
  } else if constexpr (std::is_same_v<T, Numbers>) {
    return read_numbers(context.env, value);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return read_bytes(context.env, value);
  } else {
    return static_cast<T>(read_integer(context.env, value));
  }
}

template <typename T>
napi_value give(Context& context, T result) {
  if constexpr (std::is_same_v<T, napi_value>) {
    return result;
  } else if constexpr (Handle<T>) {
    const uint32_t added = context.objects.add(result);
    context.report_memory();
    return number(context.env, added);
  } else {
    return number(context.env, result);
  }
}

/// Calls a function with converted JavaScript arguments, and with the context if that is its first parameter.
template <typename Signature>
struct Parameters;

template <typename Result, typename... Types>
struct Parameters<Result (*)(Types...)> {
  static constexpr size_t kCount = sizeof...(Types);

  template <size_t... kIndex>
  static Result call(auto function, Context& context, const napi_value* values,
                     std::index_sequence<kIndex...>) {
    return function(read<Types>(context, values[kIndex])...);
  }
};

template <typename Result, typename... Types>
struct Parameters<Result (*)(Context&, Types...)> {
  static constexpr size_t kCount = sizeof...(Types);

  template <size_t... kIndex>
  static Result call(auto function, Context& context, const napi_value* values,
                     std::index_sequence<kIndex...>) {
    return function(context, read<Types>(context, values[kIndex])...);
  }
};

template <auto kFunction>
napi_value bound(napi_env env, napi_callback_info info) {
  using Signature = Parameters<decltype(kFunction)>;
  std::array<napi_value, Signature::kCount + 1> values{};
  size_t count = Signature::kCount;
  void* data = nullptr;
  napi_get_cb_info(env, info, &count, values.data(), nullptr, &data);
  Context& context = *static_cast<Context*>(data);
  const auto call = [&] {
    return Signature::call(kFunction, context, values.data(), std::make_index_sequence<Signature::kCount>());
  };
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
    } else {
      return give(context, call());
    }
  } catch (const Misuse& misuse) {
    napi_throw_type_error(env, nullptr, misuse.message);
  } catch (const std::exception& error) {
    napi_throw_error(env, nullptr, error.what());
  }
  return nullptr;
}

struct Function {
  const char* name;
  napi_callback callback;
};

/// lib/addon.d.ts gives their types.
std::vector<Function> adapter_functions();
std::vector<Function> device_functions();
std::vector<Function> command_functions();
std::vector<Function> texture_functions();

/// Frees the memory of a buffer or a texture.
template <Handle T, auto kDestroy>
void destroy(Context& context, uint32_t number) {
  kDestroy(context.find<T>(number));
  context.objects.set_contents(number, 0);
  context.report_memory();
}

/// Calls a create function with a descriptor that has only a label.
template <typename Descriptor, auto kCreate, typename Owner>
auto create_labelled(Owner owner, WGPUStringView label) {
  const Descriptor descriptor{.label = label};
  return kCreate(owner, &descriptor);
}

/// The callback of a request that makes an object.
template <typename Status, Handle T>
void answer_with_object(Status status, T object, WGPUStringView message, void* address, void* ticket) {
  Mailbox::answer(address, ticket, {status, copy(message), object});
}

/// The callback of a request that returns only a status.
template <typename Status>
void answer_with_status(Status status, WGPUStringView message, void* address, void* ticket) {
  Mailbox::answer(address, ticket, {status, copy(message)});
}

}  // namespace lanework::node
