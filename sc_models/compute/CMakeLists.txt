systole_library(compute
  SOURCES clocked_engine.cpp convolver.cpp engine.cpp feeder.cpp kernel_pool.cpp mma_timing.cpp
          pe_array.cpp sequencer.cpp stationary_engine.cpp tile_engine.cpp tile_timing.cpp
          vector_unit.cpp
  PUBLIC systole::memory)
