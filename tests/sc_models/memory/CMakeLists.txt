systole_test(memory
  SOURCES dma_steps_test.cpp dma_test.cpp dma_timing_test.cpp
          dram_bench.cpp dram_test.cpp hbm_kinds_test.cpp hbm_reference_test.cpp
          hbm_test.cpp l2_test.cpp memory_target_test.cpp row_patterns_test.cpp scales_test.cpp
          sparse_store_test.cpp stepped_hbm.cpp target_bench.cpp target_sockets_test.cpp
  LIBRARIES systole::memory systole::platform systole::reference test_protocol)
