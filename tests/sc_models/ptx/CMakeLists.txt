systole_test(ptx
  SOURCES program_test.cpp swept_rows_test.cpp worked_rows_test.cpp
  LIBRARIES systole::ptx)
