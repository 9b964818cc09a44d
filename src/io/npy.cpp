#include "io/npy.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "base/fail.h"
#include "base/tensor.h"
#include "mpnet/files.h"

namespace mpnet {
namespace {

constexpr std::string_view kMagic("\x93NUMPY\x01\x00", 8);
constexpr std::size_t kPreamble = kMagic.size() + sizeof(std::uint16_t);

struct Header {
  std::size_t element_size = 0;
  bool fortran_order = false;
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t data_offset = 0;
};

// NumPy writes the dictionary in just this form.
Header parse_header(std::string_view bytes, const std::string& path) {
  if (!bytes.starts_with(kMagic) || bytes.size() < kPreamble)
    fail<InputError>("{} is not a .npy file", path);
  std::uint16_t length = 0;
  std::memcpy(&length, &bytes[kMagic.size()], sizeof length);
  const std::string text(bytes.substr(kPreamble, length));

  Header header{.data_offset = kPreamble + length};
  char order = 0;
  char close = 0;
  // The sizes are checked against the file's.
  const int fields =  // NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion)
      std::sscanf(text.c_str(),
                  "{'descr': '<f%zu', 'fortran_order': %c%*[a-z], 'shape': (%zu, %zu%c",
                  &header.element_size, &order, &header.rows, &header.columns, &close);
  const std::size_t size = header.element_size;
  if (fields != 5 || close != ')' || header.columns == 0 || (size != 2 && size != 4 && size != 8)) {
    fail<InputError>("{} should hold a rows × width array of floats, but its header is {}", path,
                     text.substr(0, text.find('}') + 1));
  }
  header.fortran_order = order == 'T';
  if (header.data_offset > bytes.size() ||
      (bytes.size() - header.data_offset) / size / header.columns < header.rows) {
    fail<InputError>("{} is cut off after {} bytes", path, bytes.size());
  }
  return header;
}

}  // namespace

std::string npy_header(std::size_t rows, std::size_t columns) {
  constexpr std::size_t kLength = kNpyHeaderSize - kPreamble;
  const std::string dictionary =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", rows, columns);
  return fmt::format("{}{:c}{:c}{:<{}}\n", kMagic, kLength, 0, dictionary, kLength - 1);
}

void write_npy(const std::filesystem::path& path, MatrixView vectors) {
  replace_file(path, [&](File& file) {
    file.write(npy_header(vectors.rows(), vectors.columns()));
    file.write(bytes_of(vectors));
  });
}

NpyVectors::NpyVectors(const std::filesystem::path& path)
    : file(std::make_shared<MappedFile>(path)) {
  const Header header = parse_header(file->text(), path.string());
  if (header.element_size == sizeof(float) && !header.fortran_order &&
      header.data_offset % sizeof(float) == 0) {
    const auto* values = reinterpret_cast<const float*>(file->bytes().data() + header.data_offset);
    vectors = {values, header.rows, header.columns};
  } else {
    file.reset();
    vectors = converted = read_npy(path);
  }
}

Matrix read_npy(const std::filesystem::path& path) {
  const auto file = std::make_shared<MappedFile>(path);
  const Header header = parse_header(file->text(), path.string());
  std::byte* const data = file->bytes().data() + header.data_offset;

  Matrix stored(header.rows, header.columns);
  const std::span<float> values = stored.values();
  if (header.element_size == sizeof(double)) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      double value = 0;
      std::memcpy(&value, data + i * sizeof value, sizeof value);
      values[i] = static_cast<float>(value);
    }
  } else if (!values.empty()) {
    const DType type = header.element_size == sizeof(float) ? DType::f32 : DType::f16;
    Tensor({file, data}, 1, values.size(), type).copy_row(0, values.data());
  }
  if (!header.fortran_order) return stored;

  Matrix matrix(header.rows, header.columns);
  for (std::size_t i = 0; i < values.size(); ++i)
    matrix.row(i % header.rows)[i / header.rows] = values[i];
  return matrix;
}

}  // namespace mpnet
