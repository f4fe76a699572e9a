systole_test(ir SOURCES view_test.cpp LIBRARIES systole::ir)
