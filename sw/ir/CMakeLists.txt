systole_library(ir
  SOURCES shapes.cpp tiling.cpp
  PUBLIC systole::spec)
