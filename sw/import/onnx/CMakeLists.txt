# Only ONNX's message classes are linked: its shape inference stops at operators newer than itself.
systole_library(onnx
  SOURCES arrays.cpp call.cpp element_type.cpp emitter.cpp folding.cpp given_inputs.cpp
          initializers.cpp input_roles.cpp inputs.cpp model.cpp model_file.cpp onnx.cpp
          operators.cpp quantised_form.cpp requantisation.cpp stated_types.cpp tally.cpp tracer.cpp
          value.cpp wire.cpp rules/activations.cpp rules/arithmetic.cpp rules/attention.cpp
          rules/conversion.cpp rules/convolutions.cpp rules/copies.cpp rules/einsum.cpp
          rules/grid_sample.cpp rules/heads.cpp rules/indexing.cpp rules/normalisations.cpp
          rules/pooling.cpp rules/products.cpp rules/quantised.cpp rules/quantised_products.cpp
          rules/recurrent.cpp rules/reductions.cpp rules/resize.cpp rules/shapes.cpp
          rules/window.cpp
  PUBLIC systole::io systole::ir
  PRIVATE systole::numerics onnx_proto)

# GCC 12 sees a variant being destroyed as the alternative that it does not hold.
target_compile_options(systole_onnx PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)
