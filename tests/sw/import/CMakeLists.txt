systole_test(import
  SOURCES graph_test.cpp hugging_face_test.cpp scalesim_config_test.cpp topology_test.cpp
          workload_test.cpp
  LIBRARIES systole::import)
add_subdirectory(onnx)
