systole_test(metrics SOURCES analysis_test.cpp LIBRARIES systole::run)
