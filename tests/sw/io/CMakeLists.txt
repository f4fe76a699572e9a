systole_test(io SOURCES kernel_arguments_test.cpp memory_trace_test.cpp npy_test.cpp tensor_files_test.cpp
             LIBRARIES systole::io)
