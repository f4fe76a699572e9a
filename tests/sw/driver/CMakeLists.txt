systole_test(driver SOURCES driver_test.cpp LIBRARIES systole::platform systole::reference)
