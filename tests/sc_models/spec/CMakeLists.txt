systole_test(spec SOURCES descriptors_test.cpp hbm_settings_test.cpp settings_test.cpp
                          vector_code_test.cpp
             LIBRARIES systole::spec)
