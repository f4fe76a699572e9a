#include "sc_models/simt/addresses.h"

namespace systole {
namespace {

using ptx::Space;

uint64_t size_of(Space space, const RunningGrid& grid) {
  return grid.program.bytes_of(space, grid.launch.dynamic_shared_bytes);
}

void check(const Issue& issue, size_t lane, uint64_t pointer, const Extent& access,
           const Extent& bounds) {
  if (!bounds.contains(access)) issue.fail(KernelFault::bounds, lane, pointer);
  if ((access.address & (access.bytes - 1)) != 0) issue.fail(KernelFault::alignment, lane, pointer);
}

}  // namespace

Addresses::Addresses(const Issue& issue)
    : bytes(issue.lanes.how.element_bytes() * issue.lanes.how.vector) {
  const RunningGrid& grid = *issue.warp.block->grid;
  const Space named = issue.lanes.how.space;
  const uint64_t* bases = issue.lanes.sources[0];
  const uint64_t offset = issue.instruction.offset;
  const bool writes = issue.instruction.row->effect != ptx::Effect::load;

  if (named > Space::global && !(writes && named >= Space::constant)) {
    // The usual case on the core, checked for all lanes at once. Its addresses have 32 bits.
    const uint64_t last = size_of(named, grid) - bytes;
    uint64_t all_margins = last;
    uint64_t all_addresses = 0;
    ptx::for_each_lane(issue.lanes.mask, [&, bases, offset, last](size_t lane) {
      const uint64_t address = (bases[lane] + offset) & 0xFFFFFFFF;
      of_lane[lane] = address;
      all_margins |= last - address;
      all_addresses |= address;
    });
    lanes[static_cast<size_t>(named)] = issue.lanes.mask;
    if (all_margins >> 63 == 0 && (all_addresses & (bytes - 1)) == 0) return;
  }

  ptx::for_each_lane(issue.lanes.mask, [&](size_t lane) {
    uint64_t address = bases[lane] + offset;
    if (named > Space::global) address = ptx::generic_pointer(named, static_cast<int32_t>(address));
    const uint64_t tag = pointer::tag_of(address);
    Space space = Space::global;
    Extent bounds;
    if (tag - 1 < grid.buffers.size()) {
      bounds = grid.buffers[tag - 1];
    } else if (const auto on_core = ptx::space_of(address); on_core && named != Space::global) {
      space = *on_core;
      bounds.bytes = size_of(space, grid);
    }
    of_lane[lane] = bounds.address + pointer::offset_of(address);
    check(issue, lane, address, {of_lane[lane], bytes}, bounds);
    if (writes && space >= Space::constant) issue.fail(KernelFault::read_only, lane, address);
    lanes[static_cast<size_t>(space)] |= LaneMask{1} << lane;
  });
}

std::array<uint64_t, 2> atomic_values(const Issue& issue, size_t lane) {
  const auto& sources = issue.lanes.sources;
  return {sources[1][lane], issue.instruction.source_count > 2 ? sources[2][lane] : 0};
}

uint64_t update_atomically(const ptx::Instruction& instruction, Space space, uint8_t* bytes,
                           const std::array<uint64_t, 2>& values) {
  ptx::Modifiers how = instruction.how;
  how.space = space;
  uint64_t old = 0;
  uint64_t updated = 0;
  std::memcpy(&old, bytes, how.element_bytes());
  instruction.row->compute({how, 1, {&updated}, {&old, values.data(), &values[1]}});
  std::memcpy(bytes, &updated, how.element_bytes());
  return old;
}

}  // namespace systole
