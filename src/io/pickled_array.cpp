#include "io/pickled_array.h"

namespace mpnet {

PickledArray PickledArray::from(const Pickled& value) {
  if (!value.is_call_of(kReconstructArray) || value.state == nullptr) value.reject("a NumPy array");
  const Pickled& state = *value.state;  // version, shape, dtype, Fortran order, data
  return {type_of(state[2]), state[1].as_sizes(), state[3].as_integer() != 0, &state[4]};
}

std::string_view PickledArray::type_of(const Pickled& dtype) {
  if (!dtype.is_call_of("numpy.dtype") || dtype.state == nullptr) dtype.reject("a NumPy type");
  if ((*dtype.state)[1].as_text() == ">") dtype.reject("little-endian numbers");
  return dtype[0].as_text();
}

}  // namespace mpnet
