# exported/ is not compiled here: it is built into the program as text.
systole_library(flow
  SOURCES array_design.cpp array_vectors.cpp core_design.cpp core_vectors.cpp design.cpp export.cpp
          export_folder.cpp liberty.cpp liberty_syntax.cpp mma_design.cpp synthesis.cpp tool.cpp
  PUBLIC systole::verilated
  PRIVATE systole::cosim systole::metrics systole::reference)
