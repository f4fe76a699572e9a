# shim/ is not compiled here: it is built into the program as text, for each Verilated array.
systole_library(cosim
  SOURCES build_cache.cpp code_coverage.cpp fingerprint.cpp functional_coverage.cpp lockstep.cpp
          process.cpp regression.cpp rtl_array.cpp rtl_ports.cpp rtl_sources.cpp
          scoreboard.cpp scratch.cpp stimulus.cpp test_plan.cpp testbench.cpp vcd_recorder.cpp
          verilate.cpp watchdog.cpp
  PUBLIC systole::workload
  PRIVATE systole::compute Threads::Threads ${CMAKE_DL_LIBS})
# GCC allows private types of an unnamed namespace only in a main file.
set_source_files_properties(rtl_array.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
