systole_test(cosim SOURCES black_box_test.cpp icarus_test.cpp testbench_test.cpp
             LIBRARIES systole::compute systole::cosim)
