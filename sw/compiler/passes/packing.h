#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sw/compiler/passes/twins.h"
#include "sw/compiler/schedule.h"

namespace systole {

/// Has the host lay out weights and inputs for their readers, which costs the device nothing.
class Packer {
 public:
  explicit Packer(Schedule& schedule);

  /// The same elements in a tensor of the host's, if it has them and may lay them out as it likes:
  /// weights, constants, and an input that only this view reads. That view must then be replaced.
  std::optional<View> take_from_host(const View& view);

  /// A view of the host's, as one of a tensor on the device. Readers that ask alike share it.
  View pack(const View& view, const Arrangement& arrangement, const Holding& holding);

  /// The view, if the host packs its elements in their own order already, as for a tied embedding.
  std::optional<View> find_packed(const View& view, const Holding& holding) const;

  /// Completes the schedule's preparation.
  void finish();

 private:
  void pack_as_it_is_made();

  Schedule& schedule_;
  Graph& graph_;
  std::vector<size_t> view_counts_;   ///< Of each tensor; 0 once it has been taken from the host.
  std::map<TensorId, Node> staging_;  ///< The host's copy into each input.
  std::map<std::string, TensorId> packed_;
  std::vector<Node> packings_;
};

}  // namespace systole
