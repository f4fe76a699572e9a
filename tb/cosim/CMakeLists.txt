# icarus/ is built into the program as text.
systole_library(cosim
  SOURCES arithmetic_tests.cpp array_dut.cpp beat_driver.cpp functional_coverage.cpp icarus.cpp
          icarus_array.cpp lockstep.cpp pin_coverage.cpp protocol_monitor.cpp regression.cpp
          regression_plan.cpp scoreboard.cpp stimulus.cpp test_plan.cpp testbench.cpp traffic.cpp
  PUBLIC systole::ir systole::verilated
  PRIVATE systole::compute)
