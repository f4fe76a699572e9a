systole_library(run
  SOURCES accuracy.cpp accuracy_meter.cpp answers.cpp calibration.cpp excerpt.cpp extrapolation.cpp
          gemm_workload.cpp kernel_run.cpp lesser_devices.cpp memory_limits.cpp prepare.cpp
          range_checks.cpp repeats.cpp result.cpp rtl_layers.cpp run.cpp scheme.cpp sound_values.cpp
          sparse_layers.cpp step_samples.cpp trace_replay.cpp trials.cpp tuning.cpp verifier.cpp
  PUBLIC systole::device_file systole::import systole::metrics systole::platform systole::reference
         systole::runtime
  PRIVATE systole::device)
