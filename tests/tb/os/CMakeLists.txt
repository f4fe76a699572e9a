systole_test(os SOURCES fingerprint_test.cpp progress_bar_test.cpp)
