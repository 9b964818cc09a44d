#include "io/documents.h"

#include <algorithm>

#include "base/utf8.h"
#include "io/extension.h"
#include "io/record_source.h"

namespace mpnet {
namespace {

namespace fs = std::filesystem;

bool is_markup(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".md" || extension == ".markdown" || extension == ".rst";
}

bool is_folder(const fs::path& path) {
  std::error_code absent;
  return path != "-" && fs::is_directory(path, absent);
}

}  // namespace

bool Documents::fit(const Table& table) {
  return table.takes_lines &&
         (is_folder(table.path) || (is_markup(table.path) && !table.options.format));
}

Documents::Documents(const Table& table) : folder_(table.path), encoding_(table.options.encoding) {
  const ReadOptions& o = table.options;
  if (o.format || o.column || o.id_column || o.delimiter || o.header_line || o.quotes ||
      o.short_rows) {
    fail<InputError>("{} is read as whole documents, which have no format or columns to choose",
                     table.path.string());
  }
  if (is_folder(folder_)) {
    list_folder();
  } else {
    names_ = {folder_.filename()};
    folder_ = folder_.parent_path();
  }
}

void Documents::list_folder() try {
  for (fs::recursive_directory_iterator entry(folder_), end; entry != end; ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_regular_file() && (is_markup(path) || extension_of(path) == ".txt")) {
      const std::string& name = names_.emplace_back(path.lexically_relative(folder_));
      if (first_invalid_utf8(name) < name.size())
        fail<InputError>("the name {:?} is not UTF-8, so it cannot be an id", path.string());
    } else if (entry->is_symlink() || !entry->is_directory()) {
      ++others_;
    }
  }
  if (names_.empty()) fail<InputError>("{} has no .txt, .md or .rst file", folder_.string());
  std::ranges::sort(names_);
} catch (const fs::filesystem_error& error) {
  fail<FileError>("cannot read all of {}: {}", folder_.string(), error.code().message());
}

std::optional<Row> Documents::next() {
  if (next_ == names_.size()) return std::nullopt;
  const std::string& name = names_[next_++];
  Row row{{read_whole_text(folder_ / name, encoding_)}, json_string(name)};
  fingerprint_.add(fmt::format("{} {} ", row.id, row.texts[0].size()));
  fingerprint_.add(row.texts[0]);
  return row;
}

std::vector<std::string> Documents::remarks() const {
  if (others_ == 0) return {};
  return {fmt::format("passed over {} other {}; only .txt, .md and .rst files are read", others_,
                      others_ == 1 ? "file" : "files")};
}

}  // namespace mpnet
