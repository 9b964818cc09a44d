# Finds what the chosen parts need, or stops with the one line that installs it.

file(STRINGS ${CMAKE_CURRENT_LIST_DIR}/packages.txt packages)
if(MPNET_WITH_CURL)
  string(APPEND packages " libcurl4-openssl-dev")
endif()

function(mpnet_require found name)
  if(NOT ${found})
    message(FATAL_ERROR
      "mpnet.cpp needs ${name}, which was not found. Its libraries are, on Debian 12 or later,\n"
      "  sudo apt-get install ${packages}\n"
      "Elsewhere, install the same libraries with your package manager.")
  endif()
endfunction()

macro(mpnet_find name)
  find_package(${name} ${ARGN} QUIET)
  string(JOIN " " wanted ${name} ${ARGN})
  mpnet_require(${name}_FOUND "${wanted}")
endmacro()

include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  unset(CMAKE_CXX_COMPILER CACHE)  # So that the next attempt looks again.
endif()
mpnet_require(CMAKE_CXX_COMPILER "GCC 16")
enable_language(CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "mpnet.cpp needs GCC 16, but ${CMAKE_CXX_COMPILER} is "
                      "${CMAKE_CXX_COMPILER_VERSION}. Name another in the variable CXX.")
endif()

mpnet_find(Threads)
mpnet_find(fmt 9)
mpnet_find(hwy 1.0.3)
mpnet_find(nlohmann_json 3.11)
mpnet_find(Iconv)
mpnet_find(ZLIB)
mpnet_find(PkgConfig)
foreach(library utf8proc md xxhash)
  pkg_check_modules(mpnet_${library} QUIET IMPORTED_TARGET lib${library})
  mpnet_require(mpnet_${library}_FOUND lib${library})
endforeach()
if(MPNET_WITH_CURL)
  mpnet_find(CURL 7.85)
endif()
if(MPNET_BUILD_CLI OR MPNET_BUILD_PYTHON)
  mpnet_find(CLI11)
endif()
if(MPNET_BUILD_SERVER)
  find_path(MPNET_BOOST_HEADERS boost/beast.hpp)
  mpnet_require(MPNET_BOOST_HEADERS "Boost's headers")
endif()
if(MPNET_BUILD_PYTHON)
  mpnet_find(Python 3.10 COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
endif()
if(MPNET_WITH_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    set(CMAKE_CUDA_ARCHITECTURES 80-real 90)  # The driver compiles the last for any later GPU.
  endif()
  enable_language(CUDA)
  find_package(CUDAToolkit 12 REQUIRED)
endif()
