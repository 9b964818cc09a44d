#include "hub/options.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "base/environment.h"
#include "base/fail.h"
#include "hub/default_transport.h"

namespace mpnet::hub {
namespace {

namespace fs = std::filesystem;

bool is_on(const char* name) {
  const std::string value = environment_variable(name).value_or("");
  const auto spellings = {"1", "on", "yes", "true"};
  return std::any_of(spellings.begin(), spellings.end(),
                     [&](const char* on) { return strcasecmp(value.c_str(), on) == 0; });
}

fs::path expand_home(const std::string& path) {
  if (path != "~" && !path.starts_with("~/")) return path;
  if (const auto home = environment_variable("HOME")) return *home + path.substr(1);
  const passwd* user = getpwuid(getuid());
  return user == nullptr ? path : user->pw_dir + path.substr(1);
}

fs::path hf_home() {
  if (const auto home = environment_variable("HF_HOME")) return expand_home(*home);
  return expand_home(environment_variable("XDG_CACHE_HOME").value_or("~/.cache")) / "huggingface";
}

fs::path cache_root(const Settings& settings) {
  if (!settings.cache_dir.empty()) return expand_home(settings.cache_dir);
  for (const char* name : {"SENTENCE_TRANSFORMERS_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"}) {
    if (const auto cache = environment_variable(name)) return expand_home(*cache);
  }
  return hf_home() / "hub";
}

std::chrono::seconds timeout(const char* name) {
  const long seconds = std::strtol(environment_variable(name).value_or("").c_str(), nullptr, 10);
  return std::chrono::seconds(seconds > 0 ? seconds : 10);
}

std::string stored_token() {
  if (is_on("HF_HUB_DISABLE_IMPLICIT_TOKEN")) return "";
  for (const char* name : {"HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"}) {
    if (const auto token = environment_variable(name)) return *token;
  }
  const auto path = environment_variable("HF_TOKEN_PATH");
  std::string token;
  std::ifstream(path ? expand_home(*path) : hf_home() / "token") >> token;
  return token;
}

}  // namespace

Options::Options(const Settings& settings)
    : endpoint(environment_variable("HF_ENDPOINT").value_or("https://huggingface.co")),
      cache(cache_root(settings)),
      offline(settings.offline || is_on("HF_HUB_OFFLINE") || is_on("TRANSFORMERS_OFFLINE")),
      metadata_timeout(timeout("HF_HUB_ETAG_TIMEOUT")),
      download_timeout(timeout("HF_HUB_DOWNLOAD_TIMEOUT")),
      given_token(settings.token),
      on_download(is_on("HF_HUB_DISABLE_PROGRESS_BARS") ? nullptr : settings.on_download),
      check_interrupt(settings.check_interrupt),
      transport(settings.transport ? settings.transport : make_default_transport()) {
  while (endpoint.ends_with('/')) endpoint.pop_back();
}

void Options::pause(std::chrono::milliseconds time) const {
  constexpr std::chrono::milliseconds kSlice(50);
  for (; time.count() > 0; time -= kSlice) {
    std::this_thread::sleep_for(std::min(time, kSlice));
    if (check_interrupt) check_interrupt();
  }
}

std::string Options::token() const {
  std::string token = given_token ? *given_token : stored_token();
  // A line break would also end the header that carries it.
  std::erase_if(token, [](unsigned char c) { return c <= ' '; });
  return token;
}

}  // namespace mpnet::hub
