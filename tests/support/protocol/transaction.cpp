#include "tests/support/protocol/transaction.h"

namespace systole::test {

Transaction::Transaction(Payload& payload, const LinkLog& log, DmiRules& dmi)
    : payload_(payload),
      log_(log),
      dmi_(dmi),
      query_{payload.get_command(), payload.get_address()} {
  ++log.traffic.transactions;
  ++log.traffic.open;
  check_attributes(payload, log);

  std::weak_ptr<Route>& upstream = log.state->routes[&payload];
  route_ = upstream.lock();
  if (route_ != nullptr) {
    route_->attributes.check(payload, log);
    route_->refused = false;
  } else {
    upstream = route_ = std::make_shared<Route>(Route{FixedAttributes(payload)});
  }

  if (payload.has_mm() && log.require(payload.get_ref_count() > 0, Rule::memory_manager,
                                      "a payload was sent without being acquired")) {
    life_ = follow(payload, log);
    ++life_->open_links;
  }
}

bool Transaction::check_alive() const {
  return log_.require(life_ == nullptr || life_->payload != nullptr, Rule::freed_in_flight,
                      "a payload was freed in flight");
}

void Transaction::check_response() {
  route_->attributes.check(payload_, log_);
  log_.require(payload_.get_response_status() != tlm::TLM_INCOMPLETE_RESPONSE,
               Rule::response_status, "a response's status is still TLM_INCOMPLETE_RESPONSE");
  if (payload_.is_response_ok()) {
    log_.require(!route_->refused, Rule::response_status, "a router turned an error into success");
    dmi_.on_hint(query_, payload_.is_dmi_allowed());
  }
  route_->refused = !payload_.is_response_ok();
  route_.reset();
}

void Transaction::end() {
  route_.reset();
  --log_.traffic.open;
  if (life_ != nullptr) --life_->open_links;
}

}  // namespace systole::test
