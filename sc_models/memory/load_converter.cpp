#include "sc_models/memory/load_converter.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "sc_models/numerics/packing.h"
#include "sc_models/numerics/strided_copy.h"

namespace systole {
namespace {

uint32_t add_fp32(uint32_t one, uint32_t other) {
  constexpr uint32_t kNan = 0x7FC00000;
  const float sum = std::bit_cast<float>(one) + std::bit_cast<float>(other);
  return std::isnan(sum) ? kNan : std::bit_cast<uint32_t>(sum);
}

LocalBlock destination_of(const Transfer& transfer) {
  if (const auto* gather = std::get_if<Gather>(&transfer))
    return {gather->local, gather->cols, gather->element_bits};
  const Load& load = std::get<Load>(transfer);
  return {load.local, load.transpose ? load.rows : load.cols, load.local_element_bits()};
}

}  // namespace

void LoadConverter::land(DmaBuffer& buffer) {
  reshape(buffer);
  const SramPort::Block block = destination_of(buffer.transfer).locate(buffer.piece);
  const Load* load = std::get_if<Load>(&buffer.transfer);
  if (load != nullptr && load->adds()) add_sums(buffer, block, load->landing);
  sram_.write(block, buffer.data.data());
}

void LoadConverter::reshape(DmaBuffer& buffer) {
  // A run of nibbles can begin in the middle of a byte, so it is unpacked and packed again.
  const bool has_nibbles = buffer.runs.element_bits == 4 && !timing_only_;
  if (has_nibbles) {
    for (const ElementRun& run : buffer.runs.present)
      unpack_nibbles(&buffer.data[run.at], run.first % 2, run.count, &buffer.data[run.at]);
  }
  const Load* load = std::get_if<Load>(&buffer.transfer);
  if (load != nullptr && load->transpose) transpose(buffer);
  const Piece& piece = buffer.piece;
  if (load != nullptr && load->widens()) {
    widener_.read(*load, piece, sram_);
    reshaped_.resize(size_t{piece.rows} * piece.cols * bytes_of(load->widen_to));
    if (!timing_only_)
      buffer.clipped = widener_.widen(*load, piece, buffer.data.data(), reshaped_.data());
    return std::swap(buffer.data, reshaped_);
  }
  for (size_t row = 0; has_nibbles && row < piece.rows; ++row) {
    pack_nibbles(&buffer.data[row * piece.cols], piece.cols,
                 &buffer.data[row * row_bytes(4, piece.cols)]);
  }
}

void LoadConverter::transpose(DmaBuffer& buffer) {
  const Piece piece = buffer.piece;
  reshaped_.resize(buffer.data.size());
  if (!timing_only_) {
    const std::array<CopyAxis, 2> axes{{{piece.rows, piece.cols, 1}, {piece.cols, 1, piece.rows}}};
    copy_strided(row_bytes(buffer.runs.element_bits, 1), axes, buffer.data.data(),
                 reshaped_.data());
  }
  std::swap(buffer.data, reshaped_);
  buffer.piece = {piece.col, piece.row, piece.cols, piece.rows};
}

void LoadConverter::add_sums(DmaBuffer& buffer, const SramPort::Block& block, Landing landing) {
  sums_.resize(size_t{buffer.piece.rows} * buffer.piece.cols);
  sram_.read(block, sums_.data());
  if (timing_only_) return;
  for (size_t i = 0; i < sums_.size(); ++i) {
    uint32_t addend = 0;
    std::memcpy(&addend, &buffer.data[i * kSumBytes], kSumBytes);
    sums_[i] = landing == Landing::add_fp32 ? add_fp32(sums_[i], addend) : sums_[i] + addend;
  }
  std::memcpy(buffer.data.data(), sums_.data(), buffer.data.size());
}

}  // namespace systole
