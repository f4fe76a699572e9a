systole_test(cosim SOURCES testbench_test.cpp LIBRARIES systole::compute systole::cosim)
