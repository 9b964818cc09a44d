// In place of libFuzzer, for any compiler: runs each file that is named, once.

#include <cstdint>
#include <cstdio>

#include "io/file.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);  // NOLINT

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape): it is the report.
  for (const char* path : std::span(arguments + 1, count - 1)) {
    std::fprintf(stderr, "running %s\n", path);
    const std::string bytes = mpnet::File(path, "rbe").read_all();
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  }
}
