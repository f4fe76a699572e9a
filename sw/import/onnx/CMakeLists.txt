# Only ONNX's message classes are linked: its shape inference stops at operators newer than itself.
systole_library(onnx
  SOURCES convolution_rules.cpp fusion.cpp graph.cpp inputs.cpp layout_rules.cpp model_file.cpp
          onnx.cpp product.cpp product_rules.cpp program.cpp sequence_rules.cpp vector_rules.cpp
          window.cpp
  PUBLIC systole::io systole::ir
  PRIVATE systole::numerics onnx_proto)

# GCC 12 sees a variant being destroyed as the alternative that it does not hold.
target_compile_options(systole_onnx PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
