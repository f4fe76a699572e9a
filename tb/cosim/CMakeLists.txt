systole_library(cosim
  SOURCES functional_coverage.cpp lockstep.cpp regression.cpp scoreboard.cpp stimulus.cpp
          test_plan.cpp testbench.cpp
  PUBLIC systole::ir systole::verilated
  PRIVATE systole::compute)
