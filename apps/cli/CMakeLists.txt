find_package(CLI11 REQUIRED)

add_executable(mpnet_cli
  checkpoints.cpp classify.cpp console.cpp embed.cpp evaluate.cpp extract.cpp flags.cpp main.cpp
  report.cpp similarity.cpp texts.cpp tokenize.cpp verify.cpp)
target_link_libraries(mpnet_cli PRIVATE mpnet::mpnet mpnet_warnings CLI11::CLI11 fmt::fmt
                                        nlohmann_json::nlohmann_json)
set_target_properties(mpnet_cli PROPERTIES OUTPUT_NAME mpnet)
