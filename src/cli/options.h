// The command line, parsed.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lanework/lanework.h"

namespace lanework::cli {

/// NAME=VALUE.
struct Assignment {
  std::string name;
  std::string value;
};

/// The settings that can come from the command line or a shader's defaults comment. Unset ones are empty.
struct Settings {
  std::map<std::string, std::string> defines;
  std::vector<std::string> search_folders;
  std::optional<Language> language;
  std::optional<std::string> entry;
  std::vector<Assignment> overrides;
  bool strict = false;
  std::optional<uint32_t> subgroup_size;
  std::optional<uint32_t> lanes;
  std::vector<Assignment> formats;

  std::optional<std::string> device;
  std::optional<Workgroups> workgroups;
  std::vector<Assignment> binds;
  std::vector<Assignment> saves;
  std::vector<std::string> prints;
  std::optional<uint64_t> seed;
  std::optional<uint32_t> threads;
  std::optional<double> timeout;
};

enum class Command { Run, Bench, Check, Trace, Validate, Reflect, Explain, Compile, Devices };

struct Options {
  Command command = Command::Run;
  std::string file;
  std::vector<std::string> files;  ///< For validate.
  Settings settings;
  bool json = false;
  bool no_cache = false;
  bool times_check = false;  ///< For bench.
  std::optional<uint32_t> runs;
  std::optional<std::string> baseline;
  std::optional<std::string> write_baseline;
  std::optional<std::string> sarif;
  std::optional<uint32_t> schedules;
  std::vector<std::string> mipmapped;  ///< For compile and explain.
  Id invocation{};
  std::optional<uint32_t> line;
  std::optional<Format> format;  ///< For compile; none stands for an object.
  std::optional<std::string> output;
  std::optional<std::string> depfile;
  std::optional<std::string> name;
  std::vector<std::string> targets;
};

/// Returns nullopt if there is nothing more to do, as after --help.
std::optional<Options> parse_command_line(int count, char** words);

/// Parses the words of a defaults comment as options of `run`.
Settings parse_settings(std::vector<std::string> words);

}  // namespace lanework::cli
