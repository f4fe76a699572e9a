systole_library(memory
  SOURCES dma.cpp dma_patterns.cpp dma_steps.cpp dma_stream.cpp dram.cpp dram_timing.cpp
          finisher.cpp hbm_address_map.cpp hbm_channel.cpp hbm_timing.cpp l2.cpp l2_lines.cpp
          l2_tags.cpp l2_transfers.cpp load_converter.cpp load_dma.cpp look_up.cpp memory_target.cpp
          sparse_store.cpp sram.cpp sram_port.cpp store_dma.cpp striped_srams.cpp widener.cpp
  PUBLIC systole::tlm)
