#include <fmt/compile.h>

#include <iterator>

#include "base/fail.h"
#include "io/extension.h"
#include "io/npy.h"
#include "mpnet/files.h"

namespace mpnet {
namespace {

VectorFormat format_of(const std::filesystem::path& path) {
  const std::string extension = extension_of(path);
  if (extension == ".npy") return VectorFormat::npy;
  if (extension == ".jsonl" || extension == ".ndjson" || path == "-") return VectorFormat::jsonl;
  fail<InputError>("{}: vectors are written to .npy or .jsonl", path.string());
}

void write_json_lines(File& file, const Matrix& vectors) {
  fmt::memory_buffer line;
  for (std::size_t r = 0; r < vectors.rows(); ++r) {
    line.clear();
    line.append(std::string_view("{\"embedding\":["));
    for (const float value : vectors.row(r))
      fmt::format_to(fmt::appender(line), FMT_COMPILE("{},"), value);
    line.resize(line.size() - (vectors.columns() == 0 ? 0 : 1));
    line.append(std::string_view("]}\n"));
    file.write({line.data(), line.size()});
  }
}

}  // namespace

VectorFile::VectorFile(std::filesystem::path path)
    : path_(std::move(path)), format_(format_of(path_)) {
  if (path_ != "-") check_replaceable(path_);
}

void VectorFile::write(const Matrix& vectors) const {
  const auto write_to = [&](File& file) {
    (format_ == VectorFormat::npy ? write_npy : write_json_lines)(file, vectors);
  };
  if (path_ != "-") return replace_file(path_, write_to);
  File output = File::standard_output();
  write_to(output);
  output.flush();
}

}  // namespace mpnet
