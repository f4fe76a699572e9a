systole_library(memory
  SOURCES dma.cpp dma_patterns.cpp dram.cpp dram_timing.cpp finisher.cpp hbm_address_map.cpp
          hbm_channel.cpp hbm_timing.cpp l2.cpp l2_lines.cpp l2_tags.cpp l2_transfers.cpp
          look_up.cpp memory_target.cpp sparse_store.cpp sram.cpp sram_banks.cpp sram_port.cpp
          striped_srams.cpp widener.cpp
  PUBLIC systole::tlm)
