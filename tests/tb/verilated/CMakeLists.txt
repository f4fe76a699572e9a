systole_test(verilated SOURCES build_test.cpp LIBRARIES systole::verilated)
