systole_library(ir
  SOURCES builder.cpp graph.cpp shapes.cpp tiling.cpp view.cpp
  PUBLIC systole::spec)
