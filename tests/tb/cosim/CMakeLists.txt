systole_test(cosim SOURCES build_test.cpp testbench_test.cpp LIBRARIES systole::compute systole::cosim)
