#include "backends/cuda/module.h"

#include <dlfcn.h>
#include <link.h>

#include "base/environment.h"
#include "base/fail.h"
#include "mpnet/version.h"

namespace mpnet::cuda {
namespace {

namespace fs = std::filesystem;

// The program, or the shared library, that holds this code.
fs::path own_file() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_file), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  std::error_code ignored;
  return fs::canonical(
      object != nullptr && *object->l_name != '\0' ? object->l_name : "/proc/self/exe", ignored);
}

}  // namespace

fs::path find_module() {
  constexpr const char* kName = "libmpnet_cuda.so";
  if (const auto given = environment_variable("MPNET_CUDA_MODULE")) return *given;
  for (const char* folder : {".", "../" MPNET_LIBRARY_FOLDER}) {
    std::error_code absent;
    if (fs::path path = own_file().parent_path() / folder / kName; fs::exists(path, absent))
      return path;
  }
  return kName;  // For the system's own search.
}

// The module stays loaded, since threads keep its streams until they end.
std::unique_ptr<Ops> open(const fs::path& module, int device, DType type) {
  void* const library = dlopen(module.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = library == nullptr ? nullptr : dlsym(library, kEntry);
  if (entry == nullptr) {
    fail<Error>(
        "the CUDA module cannot be loaded ({}); it needs a build with -DMPNET_WITH_CUDA=ON, and "
        "the toolkit's cuBLASLt",
        dlerror());
  }
  return std::unique_ptr<Ops>(
      reinterpret_cast<Entry*>(entry)(std::string(version()).c_str(), device, type));
}

}  // namespace mpnet::cuda
