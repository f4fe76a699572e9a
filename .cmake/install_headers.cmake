# Run at install time: installs the headers that the manual shows, and those that they include.
cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source_folder)

set(pending
    sc_models/device/device.h sc_models/memory/dram.h sc_models/spec/launch.h
    sc_models/spec/settings.h sw/driver/bus.h sw/driver/driver.h sw/workload/device_file.h
    tb/platform/platform.h tb/platform/thread_host.h)
set(installed "")
while(pending)
  list(POP_FRONT pending header)
  if(NOT header IN_LIST installed)
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH folder)
    file(INSTALL "${source_folder}/${header}" DESTINATION "${include_folder}/${folder}")
    file(STRINGS "${source_folder}/${header}" includes REGEX "^#include \"")
    list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
    list(APPEND pending ${includes})
  endif()
endwhile()
