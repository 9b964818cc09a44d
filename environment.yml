# For machines without apt or root. scripts/setup.sh installs this into build/conda.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16
  - binutils
  - cmake>=4.4
  - ninja
  - pkg-config
  - cli11
  - fmt
  - libboost-headers
  - libcurl
  - libhwy
  - libmd
  - libutf8proc
  - nlohmann_json
  - xxhash
  - zlib
  # Tests
  - ccache
  - gtest
  - gmock
  - rapidcheck
  - simde
  - python>=3.11
