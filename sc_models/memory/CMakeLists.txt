systole_library(memory
  SOURCES burst.cpp clock.cpp dma.cpp dma_patterns.cpp dram.cpp dram_timing.cpp hbm_address_map.cpp
          hbm_channel.cpp hbm_timing.cpp l2.cpp l2_tags.cpp memory_port.cpp
          memory_target.cpp responder.cpp scheduler.cpp sparse_store.cpp sram.cpp sram_banks.cpp
          sram_port.cpp
  PUBLIC systole::spec PkgConfig::systemc
  PRIVATE systole::numerics)
