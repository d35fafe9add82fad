// Lets the model guide mutation.
#pragma once

#include <functional>

#include "ownership/ownership.h"
#include "program/builder.h"

namespace dangle {

class ModelAdvisor : public Advisor {
 public:
  // Unless `strict`, most programs are kept free of misuse. `is_known` takes a cause's hash.
  ModelAdvisor(const Catalogue& catalogue, bool strict, std::function<bool(uint64_t)> is_known)
      : catalogue_(catalogue),
        model_(make_ownership(catalogue)),
        strict_(strict),
        is_known_(std::move(is_known)) {}

  // Steps of these kinds are left out while it is false.
  bool allows_slow = true, allows_discovered = true;
  std::function<bool(const Step&)> is_too_costly;  // If set, such steps are left out too.

  void start(Random& random) override;
  void rewind() override;
  Outlook consider(const Step& step) override;
  void commit(const Step& step) override;
  void leave_body() override;
  void spare_no_time() override { is_patient_ = true; }
  bool will_exist(Var var) const override { return model_->exists(var); }

  // From a real run. A step that has always raised with these choices is then expected to.
  void learn(const Step& step, StepState outcome);

  // After `start`: this program is not one of the few that try misuse or a known cause anyway.
  void make_no_exceptions() {
    allows_misuse_ = strict_;
    allows_known_ = false;
  }
  std::span<const uint64_t> trials() const override { return trials_; }

 private:
  void note_trials(const Step& step);
  Observation guess(const Step& step);
  uint8_t& raises_in_a_row(const Step& step);
  bool may_succeed(const Step& step, const Forecast& forecast);

  const Catalogue& catalogue_;
  std::unique_ptr<Ownership> model_;
  bool strict_;
  std::function<bool(uint64_t)> is_known_;

  Random* random_ = nullptr;
  bool allows_misuse_ = true, allows_known_ = false, has_exited_ = false, is_patient_ = false;
  std::vector<uint64_t> trials_;
  std::vector<uint8_t> raises_ = std::vector<uint8_t>(size_t{1} << 16);  // By hash of the call.
  std::optional<Step> open_;  // The step whose body is being built.
};

}  // namespace dangle
