systole_library(reference
  SOURCES reference.cpp reference_blocks.cpp reference_formats.cpp verdict.cpp
  PUBLIC systole::ir
  PRIVATE systole::compute)
