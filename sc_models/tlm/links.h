#pragma once

#include <functional>
#include <memory>
#include <systemc>
#include <tlm>
#include <vector>

namespace systole {

using InitiatorSocket = tlm::tlm_base_initiator_socket_b<>;
using TargetSocket = tlm::tlm_base_target_socket_b<>;

/// Binds two sockets, whatever their widths: no transaction depends on those.
void bind_sockets(auto& initiator, auto& target) {
  initiator.get_base_port().bind(target.get_base_interface());
  target.get_base_port().bind(initiator.get_base_interface());
}

/// Likewise, but makes `outer` stand for `inner`, which is a socket of the same kind.
void expose_socket(auto& inner, auto& outer) {
  outer.bind(inner.get_base_interface());
  inner.get_base_port().bind(outer.get_base_port());
}

/// Makes a module that watches a link, such as a protocol checker, and binds it to both ends.
struct LinkProbe {
  std::function<std::unique_ptr<sc_core::sc_module>(InitiatorSocket&, TargetSocket&)> insert;
};

/// Binds the sockets within a module, through a probe each if there is one.
class Links {
 public:
  explicit Links(const LinkProbe* probe) : probe_(probe) {}

  void connect(InitiatorSocket& initiator, TargetSocket& target) {
    if (probe_ == nullptr) return bind_sockets(initiator, target);
    probes_.push_back(probe_->insert(initiator, target));
  }

 private:
  const LinkProbe* probe_;
  std::vector<std::unique_ptr<sc_core::sc_module>> probes_;
};

}  // namespace systole
