# The tests link these objects against a stand-in for the GPU too.
add_library(mpnet_cuda_host OBJECT cuda_ops.cpp device.cpp handles.cpp lane.cpp product.cpp)
target_compile_features(mpnet_cuda_host PUBLIC cxx_std_23)
target_compile_definitions(mpnet_cuda_host PRIVATE MPNET_VERSION="${PROJECT_VERSION}")
target_include_directories(mpnet_cuda_host PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(mpnet_cuda_host SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(mpnet_cuda_host PUBLIC fmt::fmt PRIVATE mpnet_warnings)
set_target_properties(mpnet_cuda_host PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_library(mpnet_cuda_kernels OBJECT general_attention.cu rows.cu tensor_core_attention.cu)
target_include_directories(mpnet_cuda_kernels PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_compile_options(mpnet_cuda_kernels PRIVATE -lineinfo --expt-relaxed-constexpr
                       $<$<BOOL:${MPNET_WERROR}>:--Werror=all-warnings>)
# nvcc has no later standard, so the headers that the kernels include keep to this one.
set_target_properties(mpnet_cuda_kernels PROPERTIES
  CUDA_STANDARD 20 CUDA_STANDARD_REQUIRED ON CUDA_EXTENSIONS OFF CUDA_VISIBILITY_PRESET hidden)

add_library(mpnet_cuda_module MODULE)
target_link_libraries(mpnet_cuda_module PRIVATE mpnet_cuda_host mpnet_cuda_kernels CUDA::cublasLt CUDA::cudart_static)
target_link_options(mpnet_cuda_module PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(mpnet_cuda_module PROPERTIES
  OUTPUT_NAME mpnet_cuda LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  INSTALL_RPATH_USE_LINK_PATH ON)
add_dependencies(mpnet mpnet_cuda_module)
