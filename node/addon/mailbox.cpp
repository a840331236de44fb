#include "mailbox.h"

#include <iterator>
#include <map>
#include <mutex>

#include "values.h"

namespace lanework::node {
namespace {

/// The live mailboxes. A callback may outlive a worker thread, so it refers to its mailbox by an id that is
/// never reused.
struct Directory {
  std::mutex mutex;
  std::map<uintptr_t, Mailbox*> open;
  uintptr_t last_address = 0;
};

Directory& directory() {
  static Directory& kept = *new Directory;
  return kept;
}

napi_value list_of(napi_env env, const std::vector<CompilationMessage>& messages) {
  if (messages.empty()) return undefined(env);
  std::vector<napi_value> list;
  for (const auto& [text, type, line, offset, length] : messages) {
    list.push_back(array(env, {string(env, text), number(env, type), number(env, line), number(env, offset),
                               number(env, length)}));
  }
  return array(env, list);
}

}  // namespace

struct Mailbox::Letter {
  uintptr_t ticket;
  Reply reply;
  bool is_awaited;
};

Mailbox::Mailbox(napi_env env, napi_value receiver, Objects& objects) : env_(env), objects_(objects) {
  expect(napi_create_threadsafe_function(env, receiver, nullptr, string(env, "lanework"), 0, 1, nullptr,
                                         nullptr, this, deliver, &channel_),
         "a function is needed");
  napi_unref_threadsafe_function(env, channel_);
  const std::lock_guard lock(directory().mutex);
  address_ = ++directory().last_address;
  directory().open[address_] = this;
}

Mailbox::~Mailbox() {
  const std::lock_guard lock(directory().mutex);
  directory().open.erase(address_);
  napi_release_threadsafe_function(channel_, napi_tsfn_abort);
}

void Mailbox::answer(void* address, void* ticket, Reply reply) {
  post(address, ticket, std::move(reply), true);
}

void Mailbox::notify(void* address, void* ticket, Reply reply) {
  post(address, ticket, std::move(reply), false);
}

void Mailbox::hold() {
  if (awaited_++ == 0) napi_ref_threadsafe_function(env_, channel_);
}

void Mailbox::post(void* address, void* ticket, Reply reply, bool is_awaited) {
  // Declared before the lock so that it is destroyed after unlocking: releasing its object may fire a
  // callback.
  auto letter =
      std::make_unique<Letter>(Letter{reinterpret_cast<uintptr_t>(ticket), std::move(reply), is_awaited});
  const std::lock_guard lock(directory().mutex);
  const auto found = directory().open.find(reinterpret_cast<uintptr_t>(address));
  if (found == directory().open.end()) return;
  Mailbox& mailbox = *found->second;
  // Keep the event loop alive, so that an error in a program's last statement is still delivered.
  if (!is_awaited && mailbox.thread_ == std::this_thread::get_id()) {
    mailbox.hold();
    letter->is_awaited = true;
  }
  if (napi_call_threadsafe_function(mailbox.channel_, letter.get(), napi_tsfn_nonblocking) == napi_ok)
    static_cast<void>(letter.release());
}

void Mailbox::deliver(napi_env env, napi_value receiver, void* context, void* data) {
  const std::unique_ptr<Letter> letter(static_cast<Letter*>(data));
  if (!env) return;
  Mailbox& mailbox = *static_cast<Mailbox*>(context);
  if (letter->is_awaited && --mailbox.awaited_ == 0) napi_unref_threadsafe_function(env, mailbox.channel_);
  Reply& reply = letter->reply;
  const napi_value arguments[] = {
      number(env, letter->ticket),   number(env, reply.status),
      string(env, reply.message),    number(env, mailbox.objects_.add(std::move(reply.object))),
      number(env, reply.error_type), list_of(env, reply.compilation)};
  napi_call_function(env, undefined(env), receiver, std::size(arguments), arguments, nullptr);
}

}  // namespace lanework::node
