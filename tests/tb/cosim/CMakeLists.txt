systole_test(cosim SOURCES black_box_test.cpp icarus_test.cpp testbench_test.cpp
             LIBRARIES systole::compute systole::cosim)
systole_test(mma_cosim SOURCES mma_testbench_test.cpp LIBRARIES systole::cosim)
systole_test(core_cosim SOURCES core_regression_test.cpp LIBRARIES systole::cosim)
