# shim/ is not compiled here: it is built into the program as text, for each Verilated model.
systole_library(verilated
  SOURCES build_cache.cpp code_coverage.cpp core_parameters.cpp mma_parameters.cpp
          register_master.cpp rtl_array.cpp rtl_core.cpp rtl_mma.cpp rtl_parameters.cpp
          rtl_sources.cpp rtl_top.cpp rtl_types.cpp vcd_recorder.cpp verilate.cpp
          verilated_model.cpp
  PUBLIC systole::compute systole::io systole::os
  PRIVATE ${CMAKE_DL_LIBS})
# GCC allows private types of an unnamed namespace only in a main file.
set_source_files_properties(verilated_model.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
