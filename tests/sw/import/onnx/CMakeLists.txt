systole_test(onnx SOURCES data_test.cpp file_test.cpp node_test.cpp operators_test.cpp
                          quantised_test.cpp values_test.cpp
             LIBRARIES systole::run onnx_proto)
target_compile_options(onnx_test PRIVATE -O0) # Long lists of strings are slow to optimise.
