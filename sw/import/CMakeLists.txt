add_subdirectory(onnx)

systole_library(import
  SOURCES device_file.cpp hugging_face/hugging_face.cpp hugging_face/transformer.cpp
          scalesim/scalesim_config.cpp scalesim/topology_columns.cpp scalesim/topology_csv.cpp
          workload.cpp yaml/network_yaml.cpp
  PUBLIC systole::io systole::ir
  PRIVATE systole::onnx)
