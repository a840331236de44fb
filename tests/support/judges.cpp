#include "support/judges.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fmt/std.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>

namespace lanework::test {
namespace {

using Json = nlohmann::json;
using std::filesystem::path;

const path kBench = path(LANEWORK_SOURCE_DIR) / "bench";

/// The folder where bench/run installs lavapipe.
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

std::vector<std::string> command_for(const std::string& judge) {
  if (judge == "slang")
    return {LANEWORK_PYTHON_PROGRAM, "-B", path(LANEWORK_SOURCE_DIR) / "tests/support/slang_judge.py"};
  return {"env", "VK_DRIVER_FILES=" + lavapipe_driver().string(),
          "LD_LIBRARY_PATH=" + (lavapipe_folder() / "lib").string(), "node", kBench / "judge.mjs"};
}

/// A judge's child process, which exits when its standard input is closed.
class Judge {
 public:
  explicit Judge(std::vector<std::string> words) {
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
    greeting_ = receive();
  }
  ~Judge() { close(socket_); }
  Judge(const Judge&) = delete;
  Judge& operator=(const Judge&) = delete;

  /// False after a crash, and in the child of a fork.
  bool is_usable() const { return owner_ == getpid(); }

  const Json& greeting() const { return greeting_; }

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
        throw std::runtime_error("the judge's process ended");
      }
      line.append(chunk.data(), count);
    }
    return Json::parse(line);
  }

  int socket_ = -1;
  pid_t owner_ = getpid();
  Json greeting_;
};

Judge& judge_named(const std::string& name) {
  static std::map<std::string, std::unique_ptr<Judge>> judges;
  std::unique_ptr<Judge>& judge = judges[name];
  if (!judge || !judge->is_usable()) judge = std::make_unique<Judge>(command_for(name));
  return *judge;
}

std::string word_from_slang(const char* topic) {
  return exists(path(LANEWORK_PYTHON_PROGRAM)) ? judge_named("slang").greeting().value(topic, "")
                                               : "Python is absent";
}

}  // namespace

std::string why_judge_cannot_compile(const std::string& judge) {
  return judge == "slang" ? word_from_slang("why_absent") : why_judge_is_absent(judge);
}

std::string why_judge_is_absent(const std::string& judge) {
  if (!exists(lavapipe_driver()))
    return "lavapipe is absent; bench/run installs it, or set LANEWORK_LAVAPIPE";
  if (judge == "slang") return word_from_slang("why_nothing_runs");
  return exists(kBench / "../node_modules/webgpu") ? "" : "Dawn is absent; scripts/test installs it";
}

std::string refusal_by(const std::string& judge, const std::string& source, const std::string& entry) {
  return judge_named(judge).ask({{"code", source}, {"entry", entry}}).value("error", "");
}

Buffers run_on(const std::string& judge, const Module& module, Buffers buffers, Workgroups workgroups) {
  Json given = Json::array();
  std::vector<Bytes*> used;
  for (const Binding& binding : module.bindings()) {
    given.push_back(
        {{"name", binding.name},
         {"group", binding.group},
         {"binding", binding.binding},
         {"hex", fmt::format("{:02x}", fmt::join(*used.emplace_back(&buffers.at(binding.name)), ""))}});
  }
  const Json reply = judge_named(judge).ask({{"code", module.text()},
                                             {"entry", module.entry_point().name},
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
