cmake_minimum_required(VERSION 4.4)
project(embed LANGUAGES CXX)

# With -DMPNET_URL=<the repository's git URL> it builds mpnet.cpp too. Otherwise that is installed.
if(MPNET_URL)
  include(FetchContent)
  FetchContent_Declare(mpnet GIT_REPOSITORY ${MPNET_URL} GIT_TAG HEAD)
  FetchContent_MakeAvailable(mpnet)
else()
  find_package(mpnet 0.1 REQUIRED)
endif()

add_executable(app main.cpp)
target_link_libraries(app PRIVATE mpnet::mpnet)
