systole_library(simt
  SOURCES addresses.cpp atomic_unit.cpp barriers.cpp coalescer.cpp core_memories.cpp
          dispatcher.cpp paths.cpp pipeline.cpp segment.cpp simt_unit.cpp warp.cpp warp_ops.cpp
  PUBLIC systole::compute systole::ptx)
