systole_test(numerics
  SOURCES dtype_test.cpp epilogue_test.cpp formats_test.cpp mac_test.cpp matmul_test.cpp
          mma_captures_test.cpp mma_kernel_test.cpp mma_rules_test.cpp
          vector_functions_test.cpp vector_kernel_test.cpp
  LIBRARIES systole::numerics hwy::hwy)
