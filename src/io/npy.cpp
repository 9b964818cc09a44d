#include "io/npy.h"

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstring>

#include "base/fail.h"
#include "base/integers.h"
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
  const int fields =  // NOLINTNEXTLINE(cert-err34-c): the sizes are checked against the file's.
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

void write_npy(File& file, const Matrix& matrix) {
  std::string header =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {}), }}", matrix.rows(),
                  matrix.columns());
  header.resize(round_up(kPreamble + header.size() + 1, 64) - kPreamble, ' ');
  header.back() = '\n';
  const auto length = static_cast<std::uint16_t>(header.size());
  file.write(kMagic);
  file.write({reinterpret_cast<const char*>(&length), sizeof length});
  file.write(header);
  file.write({reinterpret_cast<const char*>(matrix.values().data()), matrix.values().size_bytes()});
}

Matrix read_npy(const std::filesystem::path& path) {
  const auto file = std::make_shared<MappedFile>(path);
  const std::span<std::byte> bytes = file->bytes();
  const Header header =
      parse_header({reinterpret_cast<const char*>(bytes.data()), bytes.size()}, path.string());
  std::byte* const data = bytes.data() + header.data_offset;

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
