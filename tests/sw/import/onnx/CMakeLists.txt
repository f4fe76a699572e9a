systole_test(onnx SOURCES file_test.cpp operators_test.cpp LIBRARIES systole::import)
target_compile_options(onnx_test PRIVATE -O0) # Long lists of strings are slow to optimise.
