#include "jobs/vector_notes.h"

#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "io/file.h"
#include "io/fingerprint.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;
using Object = nlohmann::ordered_json;

constexpr int kNotesFormat = 1;

template <class Notes, class Visit>
void for_each_note(Notes& notes, const Visit& visit) {
  visit("settings", notes.settings);
  visit("chunks", notes.chunks);
  visit("records", notes.records);
  visit("input_hash", notes.input_hash);
  visit("vectors_hash", notes.vectors_hash);
}

template <class T>
Object stored(const T& value) {
  if constexpr (std::is_same_v<T, TextFormat>) {
    return to_string(value);
  } else if constexpr (std::is_same_v<T, char>) {
    return std::string(1, value);
  } else {
    return value;
  }
}

template <class T>
void restore(const Object& value, std::optional<T>& option) {
  if constexpr (std::is_same_v<T, TextFormat>) {
    option = parse_text_format(value.get<std::string>());
  } else if constexpr (std::is_same_v<T, char>) {
    option = parse_delimiter(value.get<std::string>());
  } else {
    option = value.get<T>();
  }
}

}  // namespace

std::optional<VectorNotes> VectorNotes::read(const fs::path& vectors) {
  const fs::path path = fs::path(vectors) += kSuffix;
  if (std::error_code unreadable; !fs::exists(path, unreadable)) return std::nullopt;
  VectorNotes notes;
  try {
    const Object file = Object::parse(File(path, "rbe").read_all());
    if (file.at("format") != kNotesFormat)
      fail<InputError>("{} is from a later version of mpnet", path.string());
    for_each_note(notes, [&](const char* name, auto& value) { file.at(name).get_to(value); });
    for_each_read_option(notes.reading, notes.reading, [&](const char* name, auto& option, auto&) {
      if (file.at("reading").contains(name)) restore(file["reading"][name], option);
    });
    for (const char* name :
         {"model", "revision", "pooling", "normalize", "dimension", "similarity"})
      notes.settings[name] = file["settings"].at(name);
  } catch (const Object::exception&) {
    fail<InputError>("{} is damaged; delete it, and name the vectors' model with --model",
                     path.string());
  }
  return notes;
}

std::string VectorNotes::text() const {
  Object file{{"format", kNotesFormat}};
  for_each_note(*this, [&](const char* name, const auto& value) { file[name] = value; });
  file["reading"] = Object::object();
  for_each_read_option(reading, reading, [&](const char* name, const auto& option, const auto&) {
    if (option) file["reading"][name] = stored(*option);
  });
  return file.dump(2, ' ', false, Object::error_handler_t::replace) + '\n';
}

std::string VectorNotes::sample_hash(std::string_view values) {
  constexpr std::size_t kStretches = 16;
  constexpr std::size_t kBytes = 4096;
  Fingerprint hash;
  hash.add(std::to_string(values.size()));
  for (std::size_t i = 0; i < kStretches; ++i)
    hash.add(values.substr(values.size() * i / kStretches, kBytes));
  return hash.hexadecimal();
}

}  // namespace mpnet
