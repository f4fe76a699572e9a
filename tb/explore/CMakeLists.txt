systole_library(explore
  SOURCES earlier_results.cpp executor.cpp journal.cpp limits.cpp local_executor.cpp
          packed_workload.cpp pareto.cpp point.cpp run_choices.cpp signoff.cpp
          signoff_regression.cpp signoff_report.cpp signoff_spec.cpp slurm_commands.cpp
          slurm_executor.cpp spread_regression.cpp sweep.cpp sweep_folder.cpp sweep_grid.cpp
          sweep_notes.cpp sweep_plan.cpp sweep_records.cpp
  PUBLIC systole::report)
