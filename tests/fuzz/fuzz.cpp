// libFuzzer's entry point. The variable MPNET_FUZZ names the reader.

#include <cstdint>

#include "readers.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {  // NOLINT
  using namespace mpnet::fuzz;
  static const std::map<std::string_view, void (*)(const Input&)> kReaders{
      {"weights", read_weights}, {"tokenizer", read_tokenizer}, {"model", read_model},
      {"vectors", read_vectors}, {"table", read_table},         {"request", read_request}};
  const char* const name = std::getenv("MPNET_FUZZ");
  require(name != nullptr && kReaders.contains(name), "MPNET_FUZZ names a reader");
  allow_refusal([&] { kReaders.at(name)(Input({reinterpret_cast<const char*>(data), size})); });
  return 0;
}
