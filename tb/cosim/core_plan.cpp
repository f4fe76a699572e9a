#include "tb/cosim/core_plan.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "tb/cosim/random_commands.h"

namespace systole {
namespace {

/// A field of a descriptor, or one word of a field that is an array.
struct FieldWord {
  uint8_t opcode;
  size_t offset, bytes;

  /// Of every command but LAUNCH, which the RTL lacks.
  static std::vector<FieldWord> all() {
    std::vector<FieldWord> words;
    uint8_t opcode = 0;
    for (const std::vector<DescriptorField>& fields : action_layouts()) {
      if (++opcode == opcode_of(Launch())) continue;
      for (const DescriptorField& field : fields) {
        const size_t bytes = field.bytes <= sizeof(uint64_t) ? field.bytes : sizeof(uint32_t);
        for (size_t at = 0; at < field.bytes; at += bytes)
          words.push_back({opcode, field.offset + at, bytes});
      }
    }
    return words;
  }

  uint64_t most() const { return ~uint64_t{0} >> (64 - 8 * bytes); }
  uint64_t get(const Descriptor& descriptor) const {
    uint64_t value = 0;
    std::memcpy(&value, &descriptor[offset], bytes);
    return value;
  }
  void set(Descriptor& descriptor, uint64_t value) const {
    std::memcpy(&descriptor[offset], &value, bytes);
  }
};

}  // namespace

/// Writes one program of a kind: the `number`-th of its test.
class ProgramWriter {
 public:
  ProgramWriter(const DeviceConfig& device, Unit engine, Random& random, Trouble trouble,
                size_t number)
      : random_(random),
        number_(number),
        queue_depth_(device.queue_depth),
        has_l2_(device.l2.kib > 0),
        may_look_up_(!has_l2_ || trouble != Trouble::timing),
        // Its addresses carry into their upper halves.
        program_{.base = (uint64_t{random.between(1, 1 << 20)} << 32) -
                         random.between(0, 31) * uint64_t{4096}},
        commands_(device, engine, program_.base, random) {
    program_.ring_entries = random.between(1, random.among({5U, 70U}));
    program_.ring_base =
        program_.base + 2 * CoreProgram::kRegionBytes + random.between(0, 63) * kDescriptorBytes;
    program_.dma_limit = random.one_in(4) ? random.between(1, 2 * device.dma.bytes_per_cycle) : 0;
  }

  CoreProgram loads() { return work(12, {&RandomCommands::load}); }
  CoreProgram gathers() { return work(10, {&RandomCommands::gather}); }
  CoreProgram products() { return work(16, {&RandomCommands::matmul}); }
  CoreProgram stores() { return work(16, {&RandomCommands::store}); }
  CoreProgram everything() {
    return work(40, {&RandomCommands::load, &RandomCommands::gather, &RandomCommands::matmul,
                     &RandomCommands::store});
  }

  /// More than the registers hold samples of, with loads that pass them.
  CoreProgram barriers() {
    program_.has_lazy_host = true;
    fill_local_memory();
    for (size_t i = 0; i < kSampleSlots + 6; ++i) {
      if (random_.one_in(6)) add(commands_.store());
      if (random_.one_in(3)) add(load_that_may_clip());
      add(Barrier{});
    }
    return finished();
  }

  /// A command with a field or two changed, which waits for itself: if the check lets it through,
  /// it is a deadlock, however large it has become.
  CoreProgram bad_descriptor() {
    Descriptor descriptor{};
    do {
      descriptor = spoiled(encode({any_command(), {1, 1, 1, 1}}));
    } while (is_beyond_rtl(descriptor));
    program_.descriptors.push_back(descriptor);
    return finished();
  }

  /// Each field in turn, as 0 and on either side of where the check begins to refuse it.
  CoreProgram field_limit() {
    static const std::vector<FieldWord> words = FieldWord::all();
    const FieldWord& word = words[number_ / 3 % words.size()];
    Descriptor descriptor{};
    while (descriptor[0] != word.opcode) descriptor = encode({any_command(), {1, 1, 1, 1}});
    const auto [good, bad] = limit_of(word, descriptor, word.most() >> random_.between(0, 1));
    word.set(descriptor, std::array{0UL, good, bad}[number_ % 3]);
    if (!is_beyond_rtl(descriptor)) program_.descriptors.push_back(descriptor);
    return finished();
  }

  /// Commands that can never start, and then one that starts unless it races with them.
  CoreProgram race() {
    const Action racer =
        (commands_.*random_.among({&RandomCommands::gather, &RandomCommands::matmul,
                                   &RandomCommands::store}))();
    const uint32_t count = random_.between(1, std::min(2 * queue_depth_, 12U));
    const uint32_t rival = random_.between(0, 2 * count);  // If there is one, it surely races.
    while (program_.descriptors.size() < count) {
      Command blocked{any_command()};
      blocked.after[random_.between(0, kQueues.size() - 1)] = 100;
      const bool races = footprint_of(blocked.action).conflicts_with(footprint_of(racer));
      if (!std::holds_alternative<Barrier>(blocked.action) &&
          queue_of(blocked.action) != queue_of(racer) &&
          (races || program_.descriptors.size() != rival))
        program_.descriptors.push_back(encode(blocked));
    }
    program_.descriptors.push_back(encode({racer}));
    return finished();
  }

  /// The memory or a table refuses one command, or the ring is not there.
  CoreProgram refusal() {
    if (random_.one_in(4)) {
      if (random_.one_in(3)) program_.ring_entries = 0;
      if (program_.ring_entries != 0)
        program_.ring_base += random_.among({CoreProgram::kRefused, 8UL});
      return finished();
    }
    fill_local_memory();
    const bool by_table = random_.one_in(2);
    while (!add_refused(random_.one_in(2) ? commands_.load() : commands_.store(), by_table)) {
    }
    return finished();
  }

 private:
  using Draw = Action (RandomCommands::*)();

  static bool looks_up(const Action& action) {
    const auto* load = std::get_if<Load>(&action);
    const auto* store = std::get_if<Store>(&action);
    return (load != nullptr && load->pattern.looks_up()) ||
           (store != nullptr && store->pattern.looks_up());
  }

  CoreProgram work(size_t count, std::initializer_list<Draw> draws) {
    fill_local_memory();
    for (size_t i = 0; i < count; ++i) {
      const Action action = (commands_.*random_.among(draws))();
      if (random_.one_in(i == 0 ? 2 : 8)) add(Barrier{.within_layer = random_.one_in(3)});
      if (may_look_up_ || !looks_up(action)) add(action);
      if (random_.one_in(20)) add(VectorCode{.first_word = random_.between(0, 200)});
    }
    return finished();
  }

  /// Any bytes would make nearly every long sum of floats a NaN, so most programs have tame ones.
  void fill_local_memory() {
    program_.data = random_.bytes(2 * CoreProgram::kRegionBytes);
    if (!random_.one_in(4)) {
      for (uint8_t& byte : program_.data)
        byte = static_cast<uint8_t>((byte & 0xBF) | 0x30 * (byte & 1));
    }
    constexpr uint32_t kRows = RandomCommands::kLeastTableRows;
    for (size_t at = 0; at < RandomCommands::kIndexBytes; at += sizeof(int32_t)) {
      const uint32_t index = random_.between(0, 2 * kRows - 1) - kRows;
      std::memcpy(&program_.data[at], &index, sizeof index);
    }
    uint64_t address = program_.base;
    for (const Extent& space :
         {Extent{0, RandomCommands::kIndexBytes}, commands_.sram(), commands_.acc()}) {
      if (space.bytes == 0) continue;
      program_.local.push_back(space);
      add(Load{.address = std::exchange(address, address + space.bytes),
               .local = static_cast<uint32_t>(space.address),
               .rows = 1,
               .cols = static_cast<uint32_t>(space.bytes)});
    }
  }

  /// It waits for the latest command of each queue that it would race with, and no more.
  void add(const Action& action) {
    Command command{action};
    const Footprint use = footprint_of(action);
    const Queue own = queue_of(action);
    for (const Queue queue : kQueues) {
      for (uint32_t i = 0; i < added_[queue].size(); ++i) {
        const Footprint& other = added_[queue][i];
        if (queue != own ? use.conflicts_with(other)
                         : own != kLoadQueue && use.reads(other.written))
          command.after[queue] = i + 1;
      }
    }
    added_[own].push_back(use);
    program_.descriptors.push_back(encode(command));
  }

  /// Not one that never reaches the memory, or that an L2 would answer for.
  bool add_refused(Action action, bool by_table) {
    const auto refuse = [&](auto& transfer, bool is_cached) {
      if (transfer.pattern.looks_up() != by_table) return false;
      if (by_table) {
        transfer.pattern.table_rows = 1;
        return true;
      }
      transfer.address += CoreProgram::kRefused;
      return !transfer.on_chip && !is_cached;
    };
    auto* load = std::get_if<Load>(&action);
    const bool is_refused = load != nullptr ? refuse(*load, load->landing == Landing::l2)
                                            : refuse(std::get<Store>(action), has_l2_);
    if (is_refused) add(action);
    return is_refused;
  }

  Action load_that_may_clip() {
    Load load;
    while (load.groups.rows == 0 || load.landing != Landing::copy || info(load.widen_to).bits > 16)
      load = std::get<Load>(commands_.load());
    return load;
  }

  Action any_command() {
    if (random_.one_in(16)) return random_.among<Action>({Barrier{.last = true}, VectorCode{}});
    return (commands_.*random_.among({&RandomCommands::load, &RandomCommands::load,
                                      &RandomCommands::gather, &RandomCommands::matmul,
                                      &RandomCommands::store, &RandomCommands::vector}))();
  }

  bool is_beyond_rtl(const Descriptor& descriptor) const {
    const auto decoded = decode(descriptor);
    const auto* command = std::get_if<Command>(&decoded);
    return command != nullptr && commands_.is_beyond_rtl(command->action);
  }

  bool is_accepted(const Descriptor& descriptor) const {
    const auto decoded = decode(descriptor);
    const auto* command = std::get_if<Command>(&decoded);
    return command != nullptr && commands_.fits(command->action);
  }

  /// Two values next to each other, from the word's own up to `bad`. The check takes the first and
  /// not the second, if it refuses `bad`.
  std::pair<uint64_t, uint64_t> limit_of(const FieldWord& word, Descriptor descriptor,
                                         uint64_t bad) const {
    uint64_t good = word.get(descriptor);
    while (good + 1 < bad) {
      const uint64_t middle = std::midpoint(good, bad);
      word.set(descriptor, middle);
      (is_accepted(descriptor) ? good : bad) = middle;
    }
    return {good, bad};
  }

  /// Half the changes are moved to one side of where the check begins to refuse them.
  Descriptor spoiled(Descriptor descriptor) {
    std::vector<FieldWord> words = FieldWord::all();
    std::erase_if(words, [&](const FieldWord& word) { return word.opcode != descriptor[0]; });
    for (uint32_t left = random_.among({1U, 1U, 2U, 3U}); left > 0; --left) {
      const FieldWord& word = words[random_.bits() % words.size()];
      const uint64_t own = word.get(descriptor);
      const uint64_t top = uint64_t{1} << (random_.bits() % (8 * word.bytes));
      const uint64_t any =
          random_.among({0UL, own + 1, top, own | top, 2 * top - 1, random_.bits() % 16UL});
      const auto [good, bad] = limit_of(word, descriptor, any);
      word.set(descriptor, random_.among({any, any, good, bad}));
    }
    if (random_.one_in(12)) descriptor[0] = random_.among<uint8_t>({0, 1, 2, 3, 4, 6, 9, 10, 129});
    return descriptor;
  }

  CoreProgram finished() {
    add(Barrier{.last = true});
    return program_;
  }

  Random& random_;
  size_t number_;
  uint32_t queue_depth_;
  bool has_l2_;
  bool may_look_up_;  ///< The model times other rows, which an L2 holds otherwise.
  CoreProgram program_;
  RandomCommands commands_;
  std::array<std::vector<Footprint>, kQueues.size()> added_;
};

std::span<const CoreTest> core_tests() {
  static const auto tests = std::to_array<CoreTest>({
      {"loads", &ProgramWriter::loads, 4},
      {"gathers", &ProgramWriter::gathers, 3},
      {"products", &ProgramWriter::products, 3},
      {"stores", &ProgramWriter::stores, 4},
      {"everything", &ProgramWriter::everything, 2},
      {"barriers", &ProgramWriter::barriers, 1},
      {"bad_descriptors", &ProgramWriter::bad_descriptor, 150},
      {"field_limits", &ProgramWriter::field_limit, 3 * FieldWord::all().size()},
      {"races", &ProgramWriter::race, 20},
      {"refusals", &ProgramWriter::refusal, 8},
      {"error_responses", &ProgramWriter::everything, 2, Trouble::error_response},
      {"resets", &ProgramWriter::everything, 2, Trouble::reset},
      {"load_cycles", &ProgramWriter::loads, 2, Trouble::timing},
      {"gather_cycles", &ProgramWriter::gathers, 1, Trouble::timing},
      {"product_cycles", &ProgramWriter::products, 2, Trouble::timing},
      {"store_cycles", &ProgramWriter::stores, 2, Trouble::timing},
      {"all_cycles", &ProgramWriter::everything, 1, Trouble::timing},
  });
  return tests;
}

std::vector<CoreProgram> programs_of(const CoreTest& test, const DeviceConfig& device, Unit engine,
                                     Random& random) {
  std::vector<CoreProgram> programs;
  while (programs.size() < test.programs) {
    ProgramWriter writer(device, engine, random, test.trouble, programs.size());
    CoreProgram& program = programs.emplace_back((writer.*test.write)());
    // The host reaches the model's registers in no time, so neither core may wait for it.
    if (test.trouble == Trouble::timing) program.ring_entries = program.descriptors.size();
  }
  return programs;
}

}  // namespace systole
