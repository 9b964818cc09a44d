include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mpnet)
install(TARGETS mpnet EXPORT mpnet INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/mpnet TYPE INCLUDE)
install(EXPORT mpnet NAMESPACE mpnet:: FILE mpnet-targets.cmake DESTINATION ${package_folder})

configure_file(cmake/mpnet-config.cmake.in mpnet-config.cmake @ONLY)
write_basic_package_version_file(mpnet-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mpnet-config.cmake ${PROJECT_BINARY_DIR}/mpnet-config-version.cmake
        DESTINATION ${package_folder})

if(MPNET_WITH_CUDA)
  install(TARGETS mpnet_cuda_module DESTINATION ${CMAKE_INSTALL_LIBDIR})
endif()

if(MPNET_BUILD_CLI)
  install(TARGETS mpnet_cli)
  set_target_properties(mpnet_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON
                                             INSTALL_RPATH $ORIGIN/../${CMAKE_INSTALL_LIBDIR})
endif()
