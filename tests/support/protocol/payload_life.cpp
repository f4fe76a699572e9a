#include "tests/support/protocol/payload_life.h"

namespace systole::test {
namespace {

/// A payload frees its auto extensions in reset(), and in its destructor.
class Tag final : public tlm::tlm_extension<Tag> {
 public:
  Tag(const Payload& payload, const LinkLog& log)
      : state_(log.state),
        entry_(state_->lives.insert(state_->lives.end(), std::make_shared<PayloadLife>(PayloadLife{
                                                             &payload, &log.traffic}))) {}

  const std::shared_ptr<PayloadLife>& life() const { return *entry_; }

  tlm::tlm_extension_base* clone() const override { return nullptr; }  // A copy has its own life.
  void copy_from(const tlm::tlm_extension_base& /*other*/) override {}

  void free() override {
    if (life()->payload->get_ref_count() > 0) {
      if (const auto violation = life()->verdict()) state_->violations.push_back(*violation);
    }
    life()->payload = nullptr;
    state_->lives.erase(entry_);
    delete this;
  }

 private:
  std::shared_ptr<CheckerState> state_;
  std::list<std::shared_ptr<PayloadLife>>::iterator entry_;
};

}  // namespace

std::optional<Violation> PayloadLife::verdict() const {
  if (open_links > 0) return std::nullopt;
  if (payload->get_ref_count() > 0) {
    return Violation{Rule::leaked, first_link->name, "a payload was never released"};
  }
  return Violation{Rule::memory_manager, first_link->name, "free() did not reset() a payload"};
}

std::shared_ptr<PayloadLife> follow(Payload& payload, const LinkLog& log) {
  if (payload.get_extension<Tag>() == nullptr) payload.set_auto_extension(new Tag(payload, log));
  return payload.get_extension<Tag>()->life();
}

}  // namespace systole::test
