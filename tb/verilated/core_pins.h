#pragma once

#include <cstdint>
#include <string>

#include "tb/verilated/verilated_model.h"

// The pins of systole_core, by interface. rtl/core/systole_core.sv says what each means.
namespace systole {

/// The two pins that every channel has.
struct Handshake {
  /// `name` is what both begin with.
  Handshake(const VerilatedModel& model, const std::string& name, bool is_output)
      : valid(model.port(name + (is_output ? "valid_o" : "valid_i"))),
        ready(model.port(name + (is_output ? "ready_i" : "ready_o"))) {}

  /// It is taken at the next edge. Ask once the core has settled.
  bool is_taken() const { return valid.is_high() && ready.is_high(); }

  RtlPort valid, ready;
};

/// AxUSER, as in systole_core_pkg.
struct AxiUser {
  enum class Caching : uint8_t { usual, scratch, prefetch, bypass };

  explicit AxiUser(uint64_t bits)
      : bytes(bits & 0x1FFF),
        ends_piece((bits >> 13 & 1) != 0),
        caching(static_cast<Caching>(bits >> 14)) {}

  uint32_t bytes;  ///< Of the burst, those that are wanted.
  bool ends_piece;
  Caching caching;
};

enum class AxiResponse : uint8_t { okay, exclusive_okay, slave_error, decode_error };

/// AR or AW.
struct AddressPins : Handshake {
  static constexpr uint64_t kFetchId = 0, kDataId = 1;

  AddressPins(const VerilatedModel& model, const std::string& name)
      : Handshake(model, name, /*is_output=*/true),
        id(model.port(name + "id_o")),
        address(model.port(name + "addr_o")),
        length(model.port(name + "len_o")),
        size(model.port(name + "size_o")),
        burst(model.port(name + "burst_o")),
        user(model.port(name + "user_o")) {}

  RtlPort id, address, length, size, burst, user;
};

struct MemoryPins {
  const VerilatedModel& model;

  AddressPins aw{model, "m_axi_aw"}, ar{model, "m_axi_ar"};
  Handshake w{model, "m_axi_w", true}, b{model, "m_axi_b", false}, r{model, "m_axi_r", false};
  RtlPort w_data = model.port("m_axi_wdata_o"), w_strobes = model.port("m_axi_wstrb_o");
  RtlPort w_last = model.port("m_axi_wlast_o");
  RtlPort b_id = model.port("m_axi_bid_i"), b_response = model.port("m_axi_bresp_i");
  RtlPort r_id = model.port("m_axi_rid_i"), r_data = model.port("m_axi_rdata_i");
  RtlPort r_response = model.port("m_axi_rresp_i"), r_last = model.port("m_axi_rlast_i");
};

struct VectorPins {
  const VerilatedModel& model;

  Handshake offer{model, "vector_", true};
  RtlPort command = model.port("vector_command_o"), done = model.port("vector_done_i");
  RtlPort fault = model.port("vector_fault_i"), pauses = model.port("vector_pauses_i");
  RtlPort counts = model.port("vector_counts_i");
  RtlPort read = model.port("vector_read_i"), read_address = model.port("vector_read_address_i");
  RtlPort read_data = model.port("vector_read_data_o");
  RtlPort write = model.port("vector_write_i");
  RtlPort write_address = model.port("vector_write_address_i");
  RtlPort write_mask = model.port("vector_write_mask_i");
  RtlPort write_data = model.port("vector_write_data_i");
};

/// What all cores do together.
struct CoordinationPins {
  /// Of the inputs that last one cycle.
  void end_pulses() {
    for (RtlPort* pin : {&begin, &pass, &refusal, &abandon}) pin->clear();
  }

  const VerilatedModel& model;

  RtlPort has_work = model.port("has_work_o"), begin = model.port("begin_i");
  RtlPort barrier = model.port("barrier_o"), barrier_last = model.port("barrier_last_o");
  RtlPort barrier_within_layer = model.port("barrier_within_layer_o");
  RtlPort pass = model.port("pass_i"), awaits_stores = model.port("awaits_stores_i");
  RtlPort refusal = model.port("refusal_i");
  RtlPort stopping = model.port("stopping_o"), stop = model.port("stop_i");
  RtlPort quiet = model.port("quiet_o"), abandon = model.port("abandon_i");
};

}  // namespace systole
