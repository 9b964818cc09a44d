cmake_minimum_required(VERSION 4.4)
project(mpnet VERSION 0.1.0 LANGUAGES NONE DESCRIPTION "MPNet in C++")

option(MPNET_BUILD_CLI "Build the mpnet command" ${PROJECT_IS_TOP_LEVEL})
option(MPNET_BUILD_PYTHON "Build the Python package" OFF)
include(CMakeDependentOption)
cmake_dependent_option(MPNET_BUILD_SERVER "Give the command its server, which needs Boost's headers"
                       ON "MPNET_BUILD_CLI OR MPNET_BUILD_PYTHON" OFF)
option(MPNET_BUILD_TESTS "Build the tests" OFF)
option(MPNET_BUILD_BENCH "Build the benchmark's driver" OFF)
option(MPNET_INSTALL "Install the library and the command" ${PROJECT_IS_TOP_LEVEL})
option(MPNET_WITH_CURL "Download models with libcurl" ON)
option(MPNET_WITH_CUDA "Build the module for NVIDIA GPUs" OFF)
option(MPNET_WERROR "Treat warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The type of build" FORCE)
  endif()
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Each target is one translation unit, which takes a third of the time. So its files must not give
# two private things the same name.
if(NOT DEFINED CMAKE_UNITY_BUILD)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Layers.cmake)

add_library(mpnet_warnings INTERFACE)
target_compile_options(mpnet_warnings INTERFACE -Wall -Wextra -Wpedantic -Wnon-virtual-dtor
                                                $<$<BOOL:${MPNET_WERROR}>:-Werror>)
# In a unity build, GCC takes each source file for a header. Clang blames us for Boost's old age.
target_compile_options(mpnet_warnings INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>
                                                $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

add_subdirectory(src)
if(MPNET_BUILD_CLI OR MPNET_BUILD_PYTHON)
  add_subdirectory(apps)
endif()
if(MPNET_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(MPNET_INSTALL)
  include(cmake/Install.cmake)
endif()
if(MPNET_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(MPNET_BUILD_BENCH)
  add_subdirectory(bench)
endif()
