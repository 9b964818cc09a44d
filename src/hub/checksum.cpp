#include "hub/checksum.h"

#include <sha1.h>
#include <sha2.h>

#include <string>

#include "io/file.h"

namespace mpnet::hub {
namespace {

template <class Context, auto start, auto update, auto end>
std::string digest(std::string_view preamble, const std::filesystem::path& path) {
  Context context;
  const auto absorb = [&](std::string_view bytes) {
    update(&context, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    return !bytes.empty();
  };
  start(&context);
  absorb(preamble);
  File file(path, "rbe");
  std::string buffer(std::size_t{1} << 16, '\0');
  while (absorb(file.read(buffer))) {
  }
  return end(&context, buffer.data());
}

constexpr auto sha1 = digest<SHA1_CTX, SHA1Init, SHA1Update, SHA1End>;
constexpr auto sha256 = digest<SHA2_CTX, SHA256Init, SHA256Update, SHA256End>;

}  // namespace

bool matches_etag(const std::filesystem::path& path, std::string_view etag) {
  if (!is_hexadecimal(etag)) return true;
  if (etag.size() == 64) return sha256("", path) == etag;
  if (etag.size() != 40) return true;
  const std::string git_header = "blob " + std::to_string(std::filesystem::file_size(path)) + '\0';
  return sha1(git_header, path) == etag || sha1("", path) == etag;
}

}  // namespace mpnet::hub
