systole_test(reference SOURCES interpreter_test.cpp interval_test.cpp reference_test.cpp
             LIBRARIES systole::reference systole::numerics)
