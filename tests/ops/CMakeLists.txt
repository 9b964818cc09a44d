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
  # Sums must wrap, as the instructions' do. With the sanitizers these files take minutes to compile.
  target_compile_options(mpnet_emulated_kernels PRIVATE
    -O1 -fno-strict-aliasing -ffp-contract=off -fwrapv -fno-sanitize=all -Wno-psabi)
  target_link_libraries(mpnet_emulated_kernels PRIVATE mpnet_cpu mpnet_warnings hwy::hwy)
  set_target_properties(mpnet_emulated_kernels PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(mpnet_ops_tests PRIVATE mpnet_emulated_kernels)
endif()

if(MPNET_WITH_CUDA)
  add_library(mpnet_stand_in_gpu MODULE gpu/kernels.cpp gpu/products.cpp gpu/runtime.cpp gpu/threads.cpp)
  target_compile_options(mpnet_stand_in_gpu PRIVATE -O2 -fno-strict-aliasing -Wno-unknown-pragmas)
  target_link_libraries(mpnet_stand_in_gpu PRIVATE mpnet_cuda_host mpnet_warnings)
  target_link_options(mpnet_stand_in_gpu PRIVATE LINKER:--no-undefined)
  set_target_properties(mpnet_stand_in_gpu PROPERTIES
    CXX_VISIBILITY_PRESET hidden LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

  target_sources(mpnet_ops_tests PRIVATE gpu/gpu_backends.cpp)
  target_compile_definitions(mpnet_ops_tests PRIVATE MPNET_STAND_IN="$<TARGET_FILE:mpnet_stand_in_gpu>")
  target_link_libraries(mpnet_ops_tests PRIVATE mpnet_cuda)
  add_dependencies(mpnet_ops_tests mpnet_stand_in_gpu mpnet_cuda_module)
endif()
