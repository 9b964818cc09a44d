execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(mpnet_python STABLE_ABI NB_DOMAIN mpnet NB_SUPPRESS_WARNINGS
  bindings/arguments.cpp bindings/config.cpp bindings/embedding.cpp bindings/files.cpp
  bindings/interpreter.cpp bindings/models.cpp bindings/module.cpp bindings/tasks.cpp
  bindings/tokenizer.cpp bindings/training.cpp bindings/transport.cpp)
target_link_libraries(mpnet_python PRIVATE mpnet_commands mpnet_warnings fmt::fmt)
# Only the module's entry point is exported, so that nothing clashes with another extension's.
target_link_options(mpnet_python PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed)

# The build tree holds a whole package, with links to the sources.
set(package ${CMAKE_CURRENT_BINARY_DIR}/mpnet)
set_target_properties(mpnet_python PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
file(MAKE_DIRECTORY ${package})
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS mpnet)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/mpnet mpnet/*.py mpnet/py.typed)
foreach(name IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/mpnet/${name} ${package}/${name} SYMBOLIC)
endforeach()
nanobind_add_stub(mpnet_python_stub MODULE _core OUTPUT ${package}/_core.pyi PYTHON_PATH ${package}
                  DEPENDS mpnet_python)

if(MPNET_WITH_CUDA)
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/bin/libmpnet_cuda.so ${package}/libmpnet_cuda.so SYMBOLIC)
endif()

if(SKBUILD AND MPNET_WITH_CUDA)
  install(TARGETS mpnet_cuda_module DESTINATION mpnet)
endif()
if(SKBUILD)
  install(TARGETS mpnet_python DESTINATION mpnet)
  install(FILES ${package}/_core.pyi DESTINATION mpnet)
endif()
