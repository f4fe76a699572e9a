#pragma once

#include <string>

#include "tb/flow/synthesis.h"
#include "tb/report/json.h"

// The results of `export` and `synth`.
namespace systole {

struct DesignReport {
  std::string_view kind;  ///< As --top names it.
  const RtlDesign& design;
  double clock_mhz;
};

std::string export_table(const DesignReport& report, const std::string& folder);
Json export_json(const DesignReport& report, const std::string& folder, const FileTexts& files);

std::string synthesis_table(const DesignReport& report, const CellLibrary& library,
                            const SynthesisResult& result);
Json synthesis_json(const DesignReport& report, const CellLibrary& library,
                    const SynthesisResult& result);

}  // namespace systole
