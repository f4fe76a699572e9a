systole_test(report SOURCES outputs_test.cpp page_test.cpp report_test.cpp LIBRARIES systole::report)
