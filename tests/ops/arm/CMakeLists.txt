# Cross-builds the operation tests alone. The back ends need only headers from other libraries, and
# Debian's cross-compiler finds the host's. It is GCC 12, so these layers use only the C++23 that that has.
cmake_minimum_required(VERSION 4.4)
project(mpnet_arm_tests LANGUAGES CXX)

set(PROJECT_SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
set(CMAKE_BUILD_TYPE None)
set(CMAKE_CXX_FLAGS "-O2")
include(${PROJECT_SOURCE_DIR}/cmake/Layers.cmake)

find_package(Threads REQUIRED)
foreach(library fmt::fmt hwy::hwy nlohmann_json::nlohmann_json Iconv::Iconv ZLIB::ZLIB
                PkgConfig::mpnet_utf8proc PkgConfig::mpnet_md PkgConfig::mpnet_xxhash mpnet_warnings)
  add_library(${library} INTERFACE IMPORTED)
endforeach()
target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
target_compile_options(mpnet_warnings INTERFACE -Wall -Wextra -Werror)

set(googletest /usr/src/googletest/googletest)
add_library(gtest STATIC ${googletest}/src/gtest-all.cc ${googletest}/src/gtest_main.cc)
target_include_directories(gtest PRIVATE ${googletest})
target_compile_options(gtest PRIVATE -O0)
add_library(GTest::gtest_main ALIAS gtest)

add_subdirectory(${PROJECT_SOURCE_DIR}/src src EXCLUDE_FROM_ALL)
add_subdirectory(.. ops)
