#include "support/dawn.h"

#include <fmt/format.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace lanework::test {
namespace {

using Json = nlohmann::json;
using std::filesystem::path;

const path kBench = path(LANEWORK_SOURCE_DIR) / "bench";

/// Where bench/run installs it.
path lavapipe_folder() {
  if (const char* folder = std::getenv("LANEWORK_LAVAPIPE")) return folder;
  const char* home = std::getenv("HOME");
  return path(home ? home : "") / ".cache/lanework/lavapipe";
}

path lavapipe_driver() {
  utsname machine{};
  uname(&machine);
  return lavapipe_folder() / fmt::format("share/vulkan/icd.d/lvp_icd.{}.json", +machine.machine);
}

/// The child ends when its input does.
class Judge {
 public:
  Judge() {
    std::array<std::string, 5> words{"env", "VK_DRIVER_FILES=" + lavapipe_driver().string(),
                                     "LD_LIBRARY_PATH=" + (lavapipe_folder() / "lib").string(), "node",
                                     kBench / "judge.mjs"};
    std::vector<char*> arguments(words.size() + 1);
    std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });

    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      throw std::runtime_error("cannot make a socket pair");
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO})
      posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    posix_spawnp(nullptr, arguments[0], &actions, nullptr, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    socket_ = ends[0];
    receive();
  }
  ~Judge() { close(socket_); }
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;

  /// False after a crash, and in the child of a fork.
  bool is_usable() const { return owner_ == getpid(); }

  Json ask(const Json& request) {
    const std::string line = request.dump() + '\n';
    send(socket_, line.data(), line.size(), MSG_NOSIGNAL);
    return receive();
  }

 private:
  Json receive() {
    std::string line;
    std::array<char, 1 << 16> chunk{};
    while (!line.ends_with('\n')) {
      const ssize_t count = read(socket_, chunk.data(), chunk.size());
      if (count <= 0) {
        owner_ = 0;
        throw std::runtime_error("Dawn's process ended");
      }
      line.append(chunk.data(), count);
    }
    return Json::parse(line);
  }

  int socket_ = -1;
  pid_t owner_ = getpid();
};

Json ask(const Json& request) {
  static std::unique_ptr<Judge> judge;
  if (!judge || !judge->is_usable()) judge = std::make_unique<Judge>();
  return judge->ask(request);
}

}  // namespace

std::string why_dawn_is_absent() {
  if (!exists(kBench / "node_modules/webgpu")) return "Dawn is absent; run `npm install` in bench";
  return exists(lavapipe_driver()) ? ""
                                   : "lavapipe is absent; bench/run installs it, or set LANEWORK_LAVAPIPE";
}

std::string refusal_by_dawn(const std::string& source) { return ask({{"code", source}}).value("error", ""); }

Buffers run_on_dawn(const Module& module, Buffers buffers, Workgroups workgroups) {
  Json given = Json::array();
  std::vector<Bytes*> used;
  for (auto& [target, bytes] : buffers) {
    for (const Binding& binding : module.bindings()) {
      if (!Target(target).matches(binding)) continue;
      given.push_back({{"group", binding.group},
                       {"binding", binding.binding},
                       {"hex", fmt::format("{:02x}", fmt::join(bytes, ""))}});
      used.push_back(&bytes);
    }
  }
  const Json reply = ask({{"code", module.text()},
                          {"workgroups", {workgroups.x, workgroups.y, workgroups.z}},
                          {"buffers", given}});
  if (reply.contains("error")) throw std::runtime_error(reply["error"]);
  for (size_t i = 0; i < used.size(); ++i) {
    const char* digits = reply["buffers"][i].get_ref<const std::string&>().data();
    for (std::byte& byte : *used[i]) {
      uint8_t value = 0;
      digits = std::from_chars(digits, digits + 2, value, 16).ptr;
      byte = std::byte{value};
    }
  }
  return buffers;
}

}  // namespace lanework::test
