# As an archive, so that only what the tests use has to link.
add_library(mpnet_backends STATIC)
target_link_libraries(mpnet_backends PUBLIC mpnet_base mpnet_ops mpnet_cpu mpnet_reference)

add_executable(mpnet_ops_tests backends.cpp operations_test.cpp products_test.cpp training_test.cpp)
target_include_directories(mpnet_ops_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR}/../../src)
target_compile_options(mpnet_ops_tests PRIVATE -O1)
target_link_libraries(mpnet_ops_tests PRIVATE
  mpnet_backends mpnet_warnings GTest::gtest_main)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_library(mpnet_emulated_kernels OBJECT emulated/products.cpp emulated/rows.cpp)
  target_include_directories(mpnet_emulated_kernels PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(mpnet_emulated_kernels PRIVATE
    -O1 -fno-strict-aliasing -ffp-contract=off -Wno-psabi)
  target_link_libraries(mpnet_emulated_kernels PRIVATE mpnet_cpu mpnet_warnings hwy::hwy)
  target_link_libraries(mpnet_ops_tests PRIVATE mpnet_emulated_kernels)
endif()
