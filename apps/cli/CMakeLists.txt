# The Python package runs the same commands, with its own way of reaching the hub.
add_library(mpnet_commands STATIC
  checkpoints.cpp classify.cpp console.cpp embed.cpp evaluate.cpp extract.cpp flags.cpp job.cpp
  process.cpp report.cpp run.cpp search.cpp serve.cpp similarity.cpp spreadsheet.cpp texts.cpp tokenize.cpp
  train.cpp verify.cpp)
target_include_directories(mpnet_commands PUBLIC ${PROJECT_SOURCE_DIR}/apps)
target_link_libraries(mpnet_commands PUBLIC mpnet::mpnet
                      PRIVATE mpnet_warnings mpnet_results mpnet_server CLI11::CLI11)

if(MPNET_BUILD_CLI)
  add_executable(mpnet_cli main.cpp)
  target_link_libraries(mpnet_cli PRIVATE mpnet_commands mpnet_warnings)
  set_target_properties(mpnet_cli PROPERTIES OUTPUT_NAME mpnet)
endif()
