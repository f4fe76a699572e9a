systole_test(compute SOURCES engines_test.cpp kernel_pool_test.cpp pe_array_test.cpp
                             vector_unit_test.cpp
             LIBRARIES systole::compute systole::platform test_protocol)
