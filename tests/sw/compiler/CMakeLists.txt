systole_test(compiler SOURCES mapper_test.cpp passes_test.cpp LIBRARIES systole::passes)
