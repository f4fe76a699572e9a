systole_test(run SOURCES mma_test.cpp properties_test.cpp rtl_test.cpp scalesim_test.cpp
                         user_cases_test.cpp
             LIBRARIES systole::report systole::numerics test_protocol)
systole_test(networks SOURCES dataflow_test.cpp networks_test.cpp repeats_test.cpp
                              vector_convolution_test.cpp
             LIBRARIES systole::report test_protocol)
systole_test(generation SOURCES generation_test.cpp LIBRARIES systole::run)
systole_test(chip SOURCES a100_operators_test.cpp a100_test.cpp between_cores_test.cpp
                          k_split_test.cpp many_cores_test.cpp offload_test.cpp
             LIBRARIES systole::report test_protocol)
systole_test(sparse SOURCES sparse_test.cpp LIBRARIES systole::report)
systole_test(tuning SOURCES more_hardware_test.cpp LIBRARIES systole::run)
systole_test(experts SOURCES mixtures_test.cpp ragged_test.cpp
             LIBRARIES systole::report test_protocol)
systole_test(attention SOURCES attention_test.cpp narrow_attention_test.cpp
             LIBRARIES systole::report test_protocol)
systole_test(verify SOURCES overlap_test.cpp quantisation_test.cpp random_graph.cpp
                            random_graphs_test.cpp rare_graphs_test.cpp verifier_test.cpp
             LIBRARIES systole::run test_protocol)
systole_test(mma_rtl SOURCES mma_rtl_test.cpp LIBRARIES systole::run)
systole_test(rtl_core SOURCES mma_core_test.cpp rtl_core_test.cpp
             LIBRARIES systole::cosim systole::run)
systole_test(stages SOURCES stages_test.cpp LIBRARIES systole::run)
systole_test(accuracy SOURCES accuracy_test.cpp LIBRARIES systole::run)
systole_test(types SOURCES clipping_test.cpp wide_operands_test.cpp LIBRARIES systole::run)
