systole_library(reference
  SOURCES interpreter.cpp interval.cpp judge.cpp reference.cpp reference_blocks.cpp
          reference_formats.cpp reference_functions.cpp verdict.cpp windows.cpp
  PUBLIC systole::ir)
