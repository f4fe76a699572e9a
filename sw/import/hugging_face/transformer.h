#pragma once

#include "sw/import/hugging_face/checkpoint.h"
#include "sw/import/hugging_face/inputs.h"
#include "sw/import/hugging_face/model.h"
#include "sw/import/hugging_face/rotary.h"

namespace systole::hugging_face {

/// What a run does with a model.
struct Pass {
  Generation sizes;  ///< For a vision model, `seq` counts the patches and the class token.
  bool all_logits = false;
  Rotary rotary;
  Inputs inputs;
};

/// Only its values depend on the checkpoint's and the inputs'.
Graph transformer_graph(const Model& model, const Pass& pass, Checkpoint& checkpoint);

}  // namespace systole::hugging_face
