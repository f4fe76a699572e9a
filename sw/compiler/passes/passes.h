#pragma once

#include "sw/compiler/schedule.h"

// The passes of make_schedule(), in their order.

namespace systole {

/// Gives each product that `is_sparse` only its kept weights as B, and their positions as a side.
/// The nodes that make those read only weights, so the host will run them.
void prune_weights(Schedule& schedule);

/// Drops the nodes whose outputs nothing needs. Products, and rows that a file states, stay.
void remove_dead_nodes(Schedule& schedule);

/// Makes one node of a LayerNorm, RMSNorm, softmax, GELU or SiLU that is written as several. Those
/// are left behind, dead.
void recognise_idioms(Schedule& schedule);

/// Makes one node of attention that is written as several, and finds the masks that are causal or
/// a window. The graph must have no dead nodes, and is left with some.
void recognise_attention(Schedule& schedule);

/// Gives the host the nodes that read only weights and constants.
void fold_constants(Schedule& schedule);

/// Has a product or convolution take in the scaling, bias, ReLU and clip that follow it.
void fuse_into_products(Schedule& schedule);

/// Has an expression take in the element-wise nodes that it alone reads.
void fuse_expressions(Schedule& schedule);

/// Gives each input, and all state, a tensor on the device, which the host fills.
void stage_inputs(Schedule& schedule);

/// Where a copy takes a whole tensor, has its writers write to the copy's destination instead.
void remove_copies(Schedule& schedule);

/// Gives each node that uses an engine its types, and so each other that the user chose a wide one
/// for.
void choose_types(Schedule& schedule, const Precision& precision);

/// Has the KV caches hold narrow elements, and scales that the device finds for each new token.
/// Throws InputError where `kv_dtype` cannot act.
void narrow_caches(Schedule& schedule, const Precision& precision, std::vector<double>& ranges);

/// It is attention in a narrow type, whose scales the device is to find as it runs.
bool has_dynamic_attention(const Node& node, const Graph& graph, const Precision& precision);
/// Gives those a scale for each query, and for each head of keys and of values.
void quantise_attention(Schedule& schedule, const Precision& precision,
                        std::vector<double>& ranges);

/// Takes scales out of the operands that are to be narrow, and makes them their products' sides:
/// out of weights, and of activations if their scales are dynamic. `ranges` gets the new tensors'.
void quantise(Schedule& schedule, const Precision& precision, std::vector<double>& ranges);

/// Orders each tensor's dimensions in memory as its products need, or else as its source has them.
void choose_layouts(Schedule& schedule);

/// Gives each tensor that a node writes, or the host stages, its format and scale.
void choose_formats(Schedule& schedule, const Precision& precision,
                    const std::vector<double>& ranges);

/// Has the host lay out the weights for their readers, and adds a copy wherever no descriptor
/// expresses a view, or an engine needs another format.
void legalise(Schedule& schedule, const Precision& precision, const std::vector<double>& ranges);

}  // namespace systole
