systole_library(reference
  SOURCES attention_bounds.cpp device_tensors.cpp held_product.cpp interleave.cpp interpreter.cpp
          interval.cpp judge.cpp reference.cpp reference_attention.cpp reference_blocks.cpp
          reference_formats.cpp reference_functions.cpp sides.cpp verdict.cpp windows.cpp
  PUBLIC systole::ir)
