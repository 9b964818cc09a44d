add_library(mpnet_results STATIC results/results.cpp)
target_include_directories(mpnet_results INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mpnet_results PUBLIC mpnet::mpnet fmt::fmt nlohmann_json::nlohmann_json
                      PRIVATE mpnet_warnings)

add_subdirectory(server)
add_subdirectory(cli)
