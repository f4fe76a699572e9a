systole_test(simt
  SOURCES control_test.cpp faults_test.cpp memory_test.cpp timing_test.cpp
  LIBRARIES systole::run)
