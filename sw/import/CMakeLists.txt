add_subdirectory(onnx)

# Apart, since it is installed and the readers of networks are not.
systole_library(device_file SOURCES device_file.cpp scalesim/scalesim_config.cpp PUBLIC systole::io)

systole_library(import
  SOURCES hugging_face/hugging_face.cpp hugging_face/transformer.cpp
          scalesim/topology_columns.cpp scalesim/topology_csv.cpp
          workload.cpp yaml/network_yaml.cpp
  PUBLIC systole::device_file systole::io systole::ir
  PRIVATE systole::onnx)
