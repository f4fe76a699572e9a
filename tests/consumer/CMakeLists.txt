# Programs that follow the manual, each with one of the installed targets. tests/installed builds
# them against the package. They hold its promises, so they must go on compiling as they are.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

find_package(systole REQUIRED)

foreach(target device driver platform)
  add_executable(uses_${target} uses_${target}.cpp)
  target_link_libraries(uses_${target} PRIVATE systole::${target})
endforeach()
