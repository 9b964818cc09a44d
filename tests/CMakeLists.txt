find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

set(tiny_model ${CMAKE_CURRENT_SOURCE_DIR}/fixtures/tiny)

add_subdirectory(ops)
if(MPNET_BUILD_SERVER)
  add_subdirectory(fuzz)
endif()

add_executable(mpnet_unit_tests
  unit/base_test.cpp unit/batching_test.cpp unit/models_test.cpp unit/pretraining_test.cpp
  unit/text_embedding_test.cpp unit/thread_pool_test.cpp unit/tokenizer_test.cpp
  unit/training_test.cpp unit/vectors_test.cpp)
target_include_directories(mpnet_unit_tests PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(mpnet_unit_tests PRIVATE MPNET_TINY_MODEL="${tiny_model}")
target_compile_options(mpnet_unit_tests PRIVATE -O1)
target_link_libraries(mpnet_unit_tests PRIVATE
  mpnet::mpnet mpnet_warnings fmt::fmt GTest::gmock_main rapidcheck)
if(MPNET_BUILD_SERVER)
  target_sources(mpnet_unit_tests PRIVATE unit/batcher_test.cpp unit/job_queue_test.cpp)
  target_link_libraries(mpnet_unit_tests PRIVATE mpnet_server)
endif()

include(GoogleTest)
gtest_discover_tests(mpnet_unit_tests DISCOVERY_MODE PRE_TEST
                     PROPERTIES ENVIRONMENT RC_PARAMS=seed=1 TIMEOUT 300)
gtest_discover_tests(mpnet_ops_tests DISCOVERY_MODE PRE_TEST NO_PRETTY_VALUES)

# The operation tests again, built for Arm and run under QEMU.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT CMAKE_CXX_FLAGS MATCHES "sanitize")
  find_program(MPNET_ARM_COMPILER aarch64-linux-gnu-g++)
  find_program(MPNET_ARM_EMULATOR qemu-aarch64)
  if(MPNET_ARM_COMPILER AND MPNET_ARM_EMULATOR AND EXISTS /usr/include/hwy)
    include(ExternalProject)
    ExternalProject_Add(mpnet_arm_tests
      SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/ops/arm
      BINARY_DIR ${PROJECT_BINARY_DIR}/arm
      CMAKE_ARGS -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64
                 -DCMAKE_CXX_COMPILER=${MPNET_ARM_COMPILER}
      BUILD_ALWAYS ON
      INSTALL_COMMAND "")
    foreach(isa neon neon_dot)
      add_test(NAME Arm.${isa} COMMAND ${MPNET_ARM_EMULATOR} -cpu max -L /usr/aarch64-linux-gnu
               ${PROJECT_BINARY_DIR}/arm/ops/mpnet_ops_tests --gtest_filter=*/${isa}_int*:*/${isa}_f*)
      set_tests_properties(Arm.${isa} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests")
    endforeach()
  else()
    add_test(NAME Arm COMMAND ${CMAKE_COMMAND} -E echo "skipped: needs Debian's Arm cross-compiler and QEMU")
    set_tests_properties(Arm PROPERTIES SKIP_REGULAR_EXPRESSION skipped)
  endif()
endif()
