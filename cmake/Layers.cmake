# mpnet_layer(<folder> SOURCES <file>... [USES <folder>...] [LIBRARIES <target>...]
#             [HEADERS <header-only target>...])
#
# Compiles a folder of src/ as mpnet_<its last name>, and makes it a part of the library mpnet. A
# layer may include only its own headers and those of the folders that it USES.
function(mpnet_layer folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;USES;LIBRARIES;HEADERS")
  cmake_path(GET folder FILENAME name)
  list(TRANSFORM arg_SOURCES PREPEND ${folder}/)

  add_library(mpnet_${name} OBJECT ${arg_SOURCES})
  target_compile_features(mpnet_${name} PUBLIC cxx_std_23)
  target_include_directories(mpnet_${name} PUBLIC ${PROJECT_SOURCE_DIR}/include
                                           PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(mpnet_${name} PRIVATE ${arg_LIBRARIES} ${arg_HEADERS} fmt::fmt mpnet_warnings)
  # A parent project that names no build type would otherwise get kernels that are many times slower.
  target_compile_options(mpnet_${name} PRIVATE $<$<CONFIG:>:-O3>)
  target_sources(mpnet PRIVATE $<TARGET_OBJECTS:mpnet_${name}>)
  target_link_libraries(mpnet PRIVATE ${arg_LIBRARIES})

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

# Lets a target include a header in which a constant holds a file's text.
function(mpnet_embed_text target file header constant)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  file(READ ${file} text)
  file(CONFIGURE OUTPUT generated/${header} @ONLY CONTENT
       "#include <string_view>\nconstexpr std::string_view @constant@ = R\"text(@text@)text\";\n")
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
endfunction()
