#pragma once

#include <deque>
#include <vector>

#include "sc_models/base/pool.h"
#include "sc_models/tlm/memory_port.h"
#include "tb/verilated/core_pins.h"

namespace systole {

/// The slave on a Verilated core's AXI4 port. It is always ready, makes one transaction of the
/// bursts of each piece, and plays the answers back a beat a cycle. It throws ArrayError for a
/// burst that contradicts itself.
class AxiBridge {
 public:
  /// With `timing_only`, loads bring zeros and stores change nothing.
  AxiBridge(MemoryPins& pins, MemoryPort& memory, bool timing_only);

  /// Sends what is due in cycle `now`, and sets the pins for it.
  void drive(Cycle now);
  /// Takes what the settled core hands over in this cycle. Returns true if there is anything.
  bool observe();

  bool is_idle() const { return fetches_.is_idle() && loads_.is_idle() && stores_.is_idle(); }
  /// In cycle `now`, the memory has yet to answer a whole piece.
  bool awaits_memory(Cycle now) const;

 private:
  struct AxiBurst {
    uint64_t address;
    uint32_t beats, beat_bytes;
    AxiUser user;
    uint32_t offset = 0;  ///< In its piece's data.
  };
  /// Where the wanted bytes of one beat lie.
  struct Lanes {
    uint32_t first, count;
    uint32_t offset;  ///< In the piece's data.
  };
  struct Piece : MemoryRequest {
    std::vector<AxiBurst> bursts;
  };
  /// Pieces that keep their order.
  struct Stream {
    bool is_idle() const { return open == nullptr && whole.empty(); }
    bool has_unsent() const { return sent < whole.size(); }
    Cycle answered_at() const { return sent > 0 ? whole.front()->answered_at : kNever; }

    Piece* open = nullptr;  ///< More of its bursts are to come.
    std::deque<Piece*> whole;
    size_t sent = 0;
    size_t burst = 0;  ///< Of the oldest, the next to be answered.
  };
  struct WriteBeat {
    std::vector<uint8_t> data, strobes;
    bool is_last;
  };

  AxiBurst read_burst(const AddressPins& pins) const;
  Lanes lanes_of(const AxiBurst& burst, uint32_t beat) const;
  /// To the stream's open piece, which it returns.
  Piece& add_burst(Stream& stream, AxiBurst burst);
  void close_piece(Stream& stream, tlm::tlm_command command);
  void join_writes();
  void take_write_beat(Piece& piece, uint32_t beat);
  void send(Cycle now);
  void drive_read_data(Cycle now);
  /// Returns true if that was the last of its piece.
  bool finish_burst(Stream& stream);

  MemoryPins& pins_;
  MemoryPort& memory_;
  bool timing_only_;
  uint32_t bus_bytes_;
  Pool<Piece> pieces_;
  Stream fetches_, loads_, stores_;
  bool stores_turn_ = false;
  Stream* reading_ = nullptr;  ///< Its oldest piece has the read channel.
  uint32_t read_beat_ = 0;
  // Either may be ahead of the other.
  std::deque<AxiBurst> write_bursts_;
  std::deque<WriteBeat> write_beats_;
};

}  // namespace systole
