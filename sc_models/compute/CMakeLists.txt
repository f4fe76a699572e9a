systole_library(compute
  SOURCES clocked_engine.cpp clocked_mma_engine.cpp convolver.cpp engine.cpp feeder.cpp
          kernel_pool.cpp mma_lanes.cpp mma_pace.cpp mma_parts.cpp mma_pins.cpp mma_timing.cpp
          pe_array.cpp sequencer.cpp stationary_engine.cpp tile_engine.cpp tile_timing.cpp
          vector_unit.cpp
  PUBLIC systole::memory)
