systole_test(kernels SOURCES corpus_test.cpp library_test.cpp rig.cpp LIBRARIES systole::platform)
