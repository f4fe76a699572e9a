systole_test(compiler SOURCES mapper_test.cpp LIBRARIES systole::compiler)
