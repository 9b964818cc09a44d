# mpnet_layer(<folder> SOURCES <file>... [USES <folder>...] [LIBRARIES <target>...])
#
# Makes a folder of src/ the library mpnet_<its last name>. A layer may include only its own headers
# and those of the folders that it USES.
function(mpnet_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LIBRARIES")
  cmake_path(GET folder FILENAME name)
  list(TRANSFORM arg_SOURCES PREPEND ${folder}/)
  list(TRANSFORM arg_USES REPLACE "^(.*/)?([^/]+)$" "mpnet_\\2" OUTPUT_VARIABLE layers)

  add_library(mpnet_${name} STATIC ${arg_SOURCES})
  target_compile_features(mpnet_${name} PUBLIC cxx_std_20)
  target_include_directories(mpnet_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                           PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(mpnet_${name} PRIVATE ${layers} ${arg_LIBRARIES} fmt::fmt mpnet_warnings)

  list(JOIN arg_USES "|" allowed)
  file(GLOB_RECURSE files ${folder}/*.h ${folder}/*.cpp)
  foreach(file IN LISTS files)
    file(STRINGS ${file} includes REGEX "^#include \"")
    list(FILTER includes EXCLUDE REGEX "\"(mpnet|${folder}|${allowed})/")
    if(includes)
      message(SEND_ERROR "${file} reaches outside what ${folder} may use: ${includes}")
    endif()
  endforeach()
endfunction()
