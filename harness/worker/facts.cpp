#include "worker/facts.h"

#include <sstream>
#include <utility>

namespace dangle {
namespace {

constexpr int kOperands = 6;

// Numbers, and then names that each follow a tab. What is missing reads as 0 or as empty.
class Fields {
 public:
  explicit Fields(const std::string& line) : stream_(line) {}

  uint32_t number() {
    uint32_t value = 0;
    stream_ >> value;
    return value;
  }
  std::vector<ObjectId> operands() {
    std::vector<ObjectId> ids;
    for (int i = 0; i < kOperands; ++i)
      if (const ObjectId id = number()) ids.push_back(id);
    return ids;
  }
  std::string name() {
    if (!std::exchange(in_names_, true)) stream_.ignore(1);
    std::string value;
    std::getline(stream_, value, '\t');
    return value;
  }

 private:
  std::istringstream stream_;
  bool in_names_ = false;
};

SeenObject read_object(Fields fields) {
  SeenObject object{.id = fields.number()};
  object.given_in = fields.number();
  object.made_in = fields.number();
  object.died = fields.number();
  object.last_call_before_death = fields.number();
  const uint32_t traits = fields.number();  // tap::TypeTrait
  object.needs_init = traits & 1;
  object.shares_new = traits & 8;
  object.is_native = traits & 16;
  object.is_subclass = traits & 32;
  object.left_weak_references = traits & 64;
  object.construction = static_cast<SeenObject::Construction>(fields.number() % 3);
  object.has_receiver = fields.number();
  object.is_in_freed_block = fields.number();
  object.reach = static_cast<SeenObject::Reach>(fields.number() % 3);
  object.kept_sources = fields.number();
  object.sources = fields.operands();
  for (std::string* name : {&object.type, &object.giver, &object.returned_by, &object.released_by})
    *name = fields.name();
  return object;
}

SeenCall read_call(Fields fields) {
  SeenCall call;
  call.began = fields.number();
  call.ended = fields.number();
  call.outer = fields.number();
  call.purpose = static_cast<SeenCall::Purpose>(fields.number() % 5);
  const uint32_t receiver = fields.number();
  call.has_receiver = receiver == 1;
  call.lacks_receiver = receiver == 2;
  call.raised = fields.number();
  call.was_refused = fields.number();
  const uint32_t given = fields.number();  // tap::Given
  call.given_none = given & 1;
  call.given_number = given & 2;
  call.given_text = given & 4;
  call.largest = fields.number();
  call.result = fields.number();
  call.kept = fields.number();
  call.operands = fields.operands();
  call.thread = fields.number();
  call.entry = fields.name();
  return call;
}

}  // namespace

void read_fact(std::string_view key, const std::string& value, Facts& facts) {
  if (key == "object") {
    SeenObject object = read_object(Fields(value));
    facts.objects[object.id] = object;
  } else if (key == "call") {
    SeenCall call = read_call(Fields(value));
    facts.calls[call.began] = call;
  } else if (Fields fields(value); key == "running") {
    facts.running = fields.number();
    facts.in_native_code = fields.number();
    facts.dying = fields.number();
  } else if (key == "freed") {
    Facts::Freeing& freed = facts.freed.emplace();
    freed.tick = fields.number();
    freed.call = fields.number();
    freed.size = fields.number();
    freed.allocated_in = fields.number();
    freed.thread = fields.number();
    freed.entry = fields.name();
  } else if (key == "drained") {
    facts.drained = fields.name();
    facts.drained_by = fields.name();
  }
}

}  // namespace dangle
