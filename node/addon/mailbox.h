// Forwards webgpu.h's callbacks, which may come on any thread, to the requesting thread's event loop, in
// order.
#pragma once

#include <node_api.h>

#include <string>
#include <thread>
#include <vector>

#include "objects.h"

namespace lanework::node {

struct CompilationMessage {
  std::string text;
  WGPUCompilationMessageType type;
  uint64_t line, offset, length;
};

struct Reply {
  uint32_t status = 0;
  std::string message;
  Object object;
  uint32_t error_type = 0;
  std::vector<CompilationMessage> compilation;
};

/// An id chosen by JavaScript, which routes a reply to its receiver.
enum class Ticket : uint32_t {};

class Mailbox {
 public:
  /// `receiver` gets the ticket, then the members of each reply.
  Mailbox(napi_env env, napi_value receiver, Objects& objects);
  Mailbox(const Mailbox&) = delete;
  ~Mailbox();

  /// Returns callback info for a callback that fires exactly once. The event loop stays alive until then.
  template <typename Info>
  Info request(Ticket ticket, decltype(Info::callback) callback) {
    hold();
    return listen<Info>(ticket, callback);
  }

  /// Returns callback info for a callback that may never fire, and so does not keep the event loop alive.
  template <typename Info>
  Info listen(Ticket ticket, decltype(Info::callback) callback) const {
    Info info{.callback = callback,
              .userdata1 = reinterpret_cast<void*>(address_),
              .userdata2 = reinterpret_cast<void*>(static_cast<uintptr_t>(ticket))};
    if constexpr (requires { info.mode; }) info.mode = WGPUCallbackMode_AllowSpontaneous;
    return info;
  }

  /// Post a reply from a callback made by `request` (`answer`) or by `listen` (`notify`). They take its two
  /// userdata pointers, and drop the reply if the JavaScript thread has ended.
  static void answer(void* address, void* ticket, Reply reply);
  static void notify(void* address, void* ticket, Reply reply);

 private:
  struct Letter;
  static void post(void* address, void* ticket, Reply reply, bool is_awaited);
  static void deliver(napi_env env, napi_value receiver, void* mailbox, void* letter);
  void hold();

  napi_env env_;
  Objects& objects_;
  std::thread::id thread_ = std::this_thread::get_id();
  uintptr_t address_ = 0;
  napi_threadsafe_function channel_ = nullptr;
  size_t awaited_ = 0;
};

}  // namespace lanework::node
