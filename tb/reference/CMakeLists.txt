systole_library(reference
  SOURCES interpreter.cpp reference_blocks.cpp reference_formats.cpp
          reference_functions.cpp verdict.cpp windows.cpp
  PUBLIC systole::ir)
