#include "backends/cuda/module/device.h"

#include "base/fail.h"

namespace mpnet::cuda {
namespace {

constexpr int kOldestCapability = 8;  // It has the matrix instructions for both 16-bit types.

// The deleter of a device tensor's memory, which thereby marks it as one, and every slice of it.
struct OnDevice {
  void operator()(std::byte* /*start*/) {
    owner.reset();
    copy = {};
  }

  std::shared_ptr<std::byte> owner;
  Tensor copy{};
};

Tensor marked(OnDevice mark, Shape shape, DType type) {
  std::byte* const start = mark.owner.get();
  return {{start, std::move(mark)}, shape.rows, shape.columns, type};
}

const OnDevice& mark_of(const Tensor& x) {
  const OnDevice* const mark = std::get_deleter<OnDevice>(x.memory());
  if (mark == nullptr)
    throw std::logic_error("a tensor has reached the GPU without being uploaded");
  return *mark;
}

void require_usable(int index) {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInsufficientDriver || status == cudaErrorStubLibrary) {
    fail<Error>("there is no NVIDIA driver, or it is too old for CUDA {}.{}", CUDART_VERSION / 1000,
                CUDART_VERSION % 1000 / 10);
  }
  if (status == cudaErrorNoDevice)
    fail<Error>("the NVIDIA driver finds no GPU; see CUDA_VISIBLE_DEVICES");
  check(status);
  if (index >= count)
    fail<InputError>("there is no device cuda:{}; the GPUs number {}, counted from 0", index,
                     count);
  int major = 0;
  int minor = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, index));
  check(cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, index));
  if (major < kOldestCapability) {
    fail<Error>("cuda:{} has compute capability {}.{}, but {}.0 or later is needed", index, major,
                minor, kOldestCapability);
  }
}

}  // namespace

Device::Device(int index) : index_(index) {
  if (is_first_process()) require_usable(index);
  lane();
  cudaMemPoolProps where{};
  where.allocType = cudaMemAllocationTypePinned;
  where.location.type = cudaMemLocationTypeDevice;
  where.location.id = index;
  pool_ = make<decltype(pool_)>(cudaMemPoolCreate, &where);
  std::uint64_t kept = UINT64_MAX;  // Or each wait would give the memory back to the system.
  check(cudaMemPoolSetAttribute(pool_.get(), cudaMemPoolAttrReleaseThreshold, &kept));
  products_ = make<decltype(products_)>(cublasLtCreate);
}

Tensor Device::lasting(Shape shape, DType type) const {
  lane();
  const std::shared_ptr<void> memory =
      allocate_lasting(std::max<std::size_t>(1, shape.rows * shape.columns * size_of(type)));
  return marked({std::static_pointer_cast<std::byte>(memory)}, shape, type);
}

Tensor Device::temporary(Shape shape, DType type, std::optional<DType> copy) const {
  return marked({lane().allocate(pool_.get(), shape.rows * shape.columns * size_of(type)),
                 copy && *copy != type ? temporary(shape, *copy) : Tensor()},
                shape, type);
}

Values Device::values_of(const Tensor& x) {
  if (!x.empty()) mark_of(x);
  return {x.memory().get(), x.type()};
}

Tensor Device::copy_of(const Tensor& x) {
  const OnDevice& mark = mark_of(x);
  if (mark.copy.empty()) return {};
  const std::size_t offset = x.memory().get() - mark.owner.get();
  return mark.copy.slice(offset / size_of(x.type()) / x.columns(), x.rows());
}

Tensor Device::as(DType type, const Tensor& x) const {
  if (x.type() == type) return x;
  if (Tensor copy = copy_of(x); !copy.empty() && copy.type() == type) return copy;
  Tensor out = temporary(shape_of(x), type);
  convert(values_of(x), shape_of(x), values_of(out), stream());
  return out;
}

// In parts, so that the pool does not grow by the size of a vocabulary.
void Device::fill(const Tensor& to, const Tensor& host) const {
  const std::size_t together =
      std::max<std::size_t>(1, (1 << 20) / std::max<std::size_t>(1, host.columns()));
  for (std::size_t first = 0; first < host.rows(); first += together) {
    const Tensor part = host.slice(first, std::min(together, host.rows() - first));
    const std::shared_ptr<const std::byte> bytes = staged(part.bytes());
    convert({const_cast<std::byte*>(bytes.get()), part.type()}, shape_of(part),
            values_of(to.slice(first, part.rows())), stream());
  }
  lane().wait();
}

}  // namespace mpnet::cuda
