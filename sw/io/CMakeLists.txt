# Builds every file under the given folders into the program; see builtin_files.h.
function(systole_embed output)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE paths CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${patterns})
  set(entries "")
  foreach(path IN LISTS paths)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${path})
    file(READ ${PROJECT_SOURCE_DIR}/${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND entries "    BuiltinFile{\"${path}\", \"${escaped}\"sv},\n")
  endforeach()
  configure_file(builtin_files.cpp.in ${output} @ONLY)
endfunction()

systole_embed(builtin_files.cpp configs rtl tb/cosim/icarus tb/flow/exported tb/verilated/shim)

systole_library(io
  SOURCES array.cpp ${CMAKE_CURRENT_BINARY_DIR}/builtin_files.cpp csv.cpp input_file.cpp
          kernel_arguments.cpp memory_trace.cpp npy.cpp npy_file.cpp number_types.cpp
          parameter_use.cpp ptx_file.cpp safetensors.cpp yaml_node.cpp
  PUBLIC systole::ptx
  PRIVATE csv ICU::uc $<BUILD_INTERFACE:nlohmann_json::nlohmann_json> yaml-cpp)
