systole_test(kernels SOURCES corpus_test.cpp library_test.cpp launcher.cpp LIBRARIES systole::platform)
