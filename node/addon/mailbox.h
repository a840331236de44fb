// Carries webgpu.h's callbacks, which come on any thread, to the event loop that waits for them, in order.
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

/// Chosen by JavaScript, to tell whom a reply is for.
enum class Ticket : uint32_t {};

class Mailbox {
 public:
  /// `receiver` gets the ticket, then the members of each reply.
  Mailbox(napi_env env, napi_value receiver, Objects& objects);
  Mailbox(const Mailbox&) = delete;
  ~Mailbox();

  /// For a callback that comes once. The process stays alive until it has.
  template <typename Info>
  Info request(Ticket ticket, decltype(Info::callback) callback) {
    hold();
    return listen<Info>(ticket, callback);
  }

  /// For a callback that may never come.
  template <typename Info>
  Info listen(Ticket ticket, decltype(Info::callback) callback) const {
    Info info{.callback = callback,
              .userdata1 = reinterpret_cast<void*>(address_),
              .userdata2 = reinterpret_cast<void*>(static_cast<uintptr_t>(ticket))};
    if constexpr (requires { info.mode; }) info.mode = WGPUCallbackMode_AllowSpontaneous;
    return info;
  }

  /// These take a callback's two pieces of user data, and drop the reply if its thread has ended.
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
