# The toolchain that scripts/wheel builds with: a current compiler against glibc 2.28.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16
  - sysroot_linux-64=2.28
  - pkg-config
  - cli11
  - fmt
  - libboost-headers
  - libhwy
  - libmd
  - libutf8proc
  - nlohmann_json
  - tsl_robin_map  # For its licence: nanobind has a copy of the code, but not of that.
  - xxhash
  - zlib
