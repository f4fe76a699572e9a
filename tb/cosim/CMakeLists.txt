# icarus/ is built into the program as text.
systole_library(cosim
  SOURCES arithmetic_tests.cpp array_dut.cpp axi_memory.cpp beat_driver.cpp core_bench.cpp
          core_coverage.cpp core_dut.cpp core_plan.cpp core_program.cpp functional_coverage.cpp
          icarus.cpp icarus_array.cpp icarus_mma.cpp lockstep.cpp mma_coverage.cpp mma_dut.cpp
          mma_plan.cpp mma_testbench.cpp mma_values.cpp pin_coverage.cpp protocol_monitor.cpp
          random_commands.cpp regression.cpp regression_plan.cpp scoreboard.cpp stimulus.cpp
          test_plan.cpp testbench.cpp traffic.cpp
  PUBLIC systole::ir systole::verilated
  PRIVATE systole::compute systole::platform)
