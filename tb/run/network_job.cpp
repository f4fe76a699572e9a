#include "tb/run/network_job.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "sc_models/base/error.h"
#include "sc_models/spec/memory_traits.h"
#include "sw/io/input_file.h"

namespace systole {

NetworkJob::NetworkJob(std::vector<LayerJob> jobs, Repeats repeats)
    : jobs_(std::move(jobs)), repeats_(std::move(repeats)) {
  find_readers();
  share_a_buffer();
  find_shared_inputs();
  bytes_ = shared_bytes_;
  for (size_t i = 0; i < jobs_.size(); ++i) {
    for (const LayerJob::Tensor& input : jobs_[i].inputs()) {
      if (!input.is_own()) continue;
      bytes_ = saturating_sum({bytes_, Allocator::aligned(input.bytes())});
      if (input.source.kind != Source::Kind::input) stored_bytes_ += input.bytes();
    }
    if (!outputs_[i].is_temporary)
      bytes_ = saturating_sum({bytes_, Allocator::aligned(outputs_[i].bytes)});
  }
}

void NetworkJob::find_readers() {
  for (size_t i = 0; i < jobs_.size(); ++i) {
    outputs_.push_back({jobs_[i].output().bytes(), i});
    if (!repeats_[i]) simulated_.push_back(i);
    for (LayerJob::Tensor& input : jobs_[i].inputs()) {
      if (!input.is_made()) continue;
      size_t& maker = input.source.layer;
      outputs_[maker].is_temporary = !jobs_[maker].layer().is_result;
      if (repeats_[i]) continue;
      maker = repeats_[maker].value_or(maker);
      Output& read = outputs_[maker];
      read.bytes = std::max(read.bytes, saturating_sum({input.offset_bytes(), input.bytes()}));
      read.last_reader = i;
    }
  }
}

void NetworkJob::share_a_buffer() {
  Allocator room(kUnboundedBytes);
  std::multimap<size_t, Buffer> by_last_reader;
  for (const size_t i : simulated_) {
    while (!by_last_reader.empty() && by_last_reader.begin()->first < i) {
      room.free(by_last_reader.extract(by_last_reader.begin()).mapped());
    }
    Output& output = outputs_[i];
    if (!output.is_temporary) continue;
    if (saturating_sum({shared_bytes_, Allocator::aligned(output.bytes)}) > kUnboundedBytes) {
      shared_bytes_ = kHuge;
      return;
    }
    const Buffer part = room.allocate(output.bytes);
    by_last_reader.emplace(output.last_reader, part);
    output.offset = part.address;
    shared_bytes_ = std::max(shared_bytes_, Allocator::aligned(part.end()));
  }
}

void NetworkJob::find_shared_inputs() {
  std::map<std::tuple<Source::Kind, size_t, uint64_t, uint64_t, DType>, std::pair<size_t, size_t>>
      first_uses;
  for (size_t layer = 0; layer < jobs_.size(); ++layer) {
    for (size_t i = 0; i < jobs_[layer].inputs().size(); ++i) {
      LayerJob::Tensor& input = jobs_[layer].inputs()[i];
      const Source& source = input.source;
      if (input.is_made() || source.layer == 0) continue;
      const auto [first, is_new] = first_uses.try_emplace(
          {source.kind, source.layer, source.first_element, input.bytes(), input.dtype}, layer, i);
      if (is_new) continue;
      input.same_as = first->second;
      input.seeded = jobs_[first->second.first].inputs()[first->second.second].seeded;
    }
  }
}

void NetworkJob::allocate(Driver& driver) {
  const uint64_t shared = shared_bytes_ > 0 ? driver.allocate(shared_bytes_).address : 0;
  for (size_t i = 0; i < jobs_.size(); ++i) {
    for (LayerJob::Tensor& input : jobs_[i].inputs()) {
      if (input.is_made()) {
        input.buffer = {jobs_[input.source.layer].output().buffer->address + input.offset_bytes(),
                        input.bytes()};
      } else if (input.same_as) {
        input.buffer = jobs_[input.same_as->first].inputs()[input.same_as->second].buffer;
      } else if (input.bytes() > 0) {
        input.buffer = driver.allocate(input.bytes());
      }
    }
    const Output& output = outputs_[i];
    jobs_[i].output().buffer = output.is_temporary ? Buffer{shared + output.offset, output.bytes}
                                                   : driver.allocate(output.bytes);
  }
}

Program NetworkJob::compile(const Driver& driver) const {
  std::vector<Task> tasks;
  for (const size_t i : simulated_) {
    Task& task = tasks.emplace_back(jobs_[i].task());
    task.is_temporary = outputs_[i].is_temporary;
  }
  try {
    return driver.compile(tasks);
  } catch (const InputError&) {
    // Finds the layer to blame, if there are several and one is.
    for (size_t i = 0; jobs_.size() > 1 && i < tasks.size(); ++i) {
      in_context("layer " + in_quotes(jobs_[simulated_[i]].layer().name),
                 [&] { std::visit([&](const auto& work) { driver.check(work); }, tasks[i].work); });
    }
    throw;
  }
}

void NetworkJob::upload(Driver& driver, bool values,
                        const std::function<bool(size_t, const Source&)>& wanted) const {
  const Slab staging = map_staging(bytes_);
  for (size_t i = 0; i < jobs_.size(); ++i) {
    for (const LayerJob::Tensor& input : jobs_[i].inputs()) {
      if (input.is_own() && wanted(i, input.source)) input.upload(driver, values, staging);
    }
  }
}

}  // namespace systole
