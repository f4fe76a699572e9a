systole_library(numerics
  SOURCES dtype.cpp encoding.cpp epilogue.cpp loop_nest.cpp matmul.cpp mma.cpp mma_datapath.cpp
          mma_scalar.cpp sparsity.cpp splitmix.cpp strided_copy.cpp vector_kernel.cpp
          vector_lanes.cpp vector_registers.cpp vector_rows.cpp wide_functions.cpp widen.cpp
          window_sums.cpp
  PUBLIC systole::base
  PRIVATE hwy::hwy)

# Highway includes a file once for each target.
set_source_files_properties(epilogue.cpp matmul.cpp mma.cpp splitmix.cpp vector_lanes.cpp
                            vector_rows.cpp window_sums.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The vector code needs a fused multiply-add, an exact FP16 conversion and vectors of a fixed size.
# Other CPUs run the scalar definitions.
target_compile_definitions(systole_numerics PRIVATE
  "HWY_DISABLED_TARGETS=~(HWY_AVX3|HWY_AVX2|HWY_NEON|HWY_EMU128|HWY_SCALAR)")
