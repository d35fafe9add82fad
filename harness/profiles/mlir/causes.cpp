// Names the causes in MLIR's bindings by the fix that each needs.
#include "profiles/causes.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "diagnose/ancestry.h"
#include "findings/finding.h"
#include "profiles/mlir/places.h"

namespace dangle {
namespace {

constexpr std::string_view kTwins = "two objects for one detached op";

std::string_view class_of(std::string_view entry) {
  return last_word(entry.substr(0, entry.rfind('.')));
}

class Folding {
 public:
  Folding(const Failure& failure, Diagnosis& diagnosis)
      : failure_(failure), facts_(failure.facts), diagnosis_(diagnosis), cause_(diagnosis.cause) {}

  std::string name() {
    const SeenCall* failing = facts_.failing_call();
    switch (cause_.hazard) {
      case Hazard::kNeverConstructed:
        return unbuilt();
      case Hazard::kOwnerDropped:
      case Hazard::kArgumentDropped:
      case Hazard::kOwnedTwice:
        return first_of(damage(), dropped());
      case Hazard::kStorageMoved:
      case Hazard::kMemberReplaced:
      case Hazard::kErased:
      case Hazard::kCallReturned:
        return destroyed();
      case Hazard::kFreedInsideCall:
        return first_of(inside_callback(), damage());
      case Hazard::kFailedCall:
        // The framework prints the unbuilt instance in its complaint about the arguments.
        if (failing && failing->purpose == SeenCall::Purpose::kInit &&
            failure_.kind == Kind::kUninitialized) {
          diagnosis_.bug_class = BugClass::kConstructor;
          diagnosis_.member = cause_.failed_in.substr(0, cause_.failed_in.rfind('.'));
          return "constructor given wrong arguments";
        }
        return first_of(failing ? bad_call(*failing) : "",
                        first_of(damage(), facts_.freed ? dropped() : ""));
      default:
        return "";
    }
  }

 private:
  static std::string first_of(std::string one, std::string other) {
    return one.empty() ? std::move(other) : std::move(one);
  }

  const SeenObject* operand(const SeenCall& call, Family family, size_t skipped = 0) const {
    for (const ObjectId id : call.operands | std::views::drop(skipped))
      if (const SeenObject* object = facts_.object(id); object && family_of(*object) == family)
        return object;
    return nullptr;
  }

  // The handle that the program used, which may have been taken from the one that dangled first.
  const SeenObject* used_handle() const {
    const SeenCall* failing = facts_.failing_call();
    for (const ObjectId id : failing ? failing->operands : std::vector<ObjectId>()) {
      const SeenObject* object = facts_.object(id);
      while (object && facts_.freed && object->given_in > facts_.freed->tick &&
             !object->sources.empty())
        object = facts_.object(object->sources[0]);
      if (object &&
          (object->reach == SeenObject::Reach::kDirect || (facts_.freed && !facts_.freed->size) ||
           (diagnosis_.blamed && std::ranges::count(diagnosis_.blamed->operands, object->id) &&
            object->reach != SeenObject::Reach::kNone && family_of(*object) == Family::kOperation &&
            last_word(diagnosis_.blamed->entry) == "erase")))
        return object;
    }
    return nullptr;
  }

  static std::string_view kind_of(const SeenObject& object) {
    const Family family = family_of(object);
    return family == Family::kObject ? last_word(object.type)
                                     : kFamilyNames[static_cast<int>(family)];
  }

  bool never_ends() const { return failure_.kind == Kind::kHang || failure_.overflows_stack(); }

  std::string unbuilt() {
    if (!is_from_mlir(cause_.handle)) return "";
    diagnosis_.member = cause_.handle;
    return diagnosis_.handle->is_subclass ? "subclass instance used before super().__init__"
                                          : "instance made by __new__ alone";
  }

  std::string dropped() const {
    const SeenObject *owner = diagnosis_.owner, *handle = diagnosis_.handle;
    if (!owner)
      for (const SeenObject& object : facts_.objects | std::views::values)
        if (!owner && died_at_the_free(facts_, object)) owner = &object;
    if (!owner || (handle && handle->is_native && !is_from_mlir(handle->type))) return "";
    const Family family = family_of(*owner);
    if (family == Family::kContext && handle)
      return fmt::format("{} after Context dropped",
                         points_into_ir(family_of(*handle)) ? "IR" : kind_of(*handle));
    if (family != Family::kModule && !points_into_ir(family)) return "";
    const SeenObject* used = used_handle();
    if (used && !points_into_ir(family_of(*used)) && family_of(*used) != Family::kModule) return "";
    if (!used) return "drop of IR that other IR still uses";
    if (family_of(*used) == Family::kModule) return "two Modules for one op";
    return family == Family::kModule ? "child after Module dropped"
                                     : "child after detached op dropped";
  }

  std::string destroyed() {
    const SeenCall* call = diagnosis_.blamed;
    if (!call || !is_from_mlir(call->entry)) return "";
    const std::string_view member = last_word(call->entry), owner = class_of(call->entry);
    const bool is_symbol = owner == "SymbolTable", is_pass = member == "run" ||
                                                             member.find("apply") != member.npos ||
                                                             owner == "bufferization";
    if (member != "erase" && member != "erase_argument" && !is_pass &&
        !(is_symbol && member == "__delitem__"))
      return damage();
    diagnosis_.verdict = Verdict::kBug;
    cause_.hazard = Hazard::kErased;
    if (const std::string harm = harm_of(*call); !harm.empty() && !is_pass && member == "erase")
      return harm;
    const SeenObject* used = used_handle();
    if (!used)
      return first_of(damage(), is_pass ? "pass run on IR that is used from outside"
                                : member == "erase_argument"
                                    ? "erase of an argument that is still used"
                                    : "erase of an op that is still used");
    diagnosis_.verdict = Verdict::kMisuse;
    const bool is_op = family_of(*used) == Family::kOperation;
    // A binding checks each kind of handle after an erase in code of its own, so each is a cause.
    if (is_pass && points_into_ir(family_of(*used)))
      return is_op ? "Operation after pass" : "part of an op after pass";
    return fmt::format("{} after {}", kind_of(*used),
                       is_pass     ? "pass"
                       : is_symbol ? is_op ? "SymbolTable.erase" : "erase"
                                   : member);
  }

  std::string inside_callback() const {
    const std::string_view member = last_word(cause_.failed_in);
    if (!is_from_mlir(cause_.failed_in) || cause_.ended_by == cause_.failed_in) return "";
    return fmt::format("IR destroyed inside a callback of {}", member == "walk"  ? "a walk"
                                                               : member == "run" ? "a pass"
                                                                                 : "a diagnostic");
  }

  std::string bad_call(const SeenCall& call) const {
    if (!is_from_mlir(call.entry)) return "";
    const std::string_view member = last_word(call.entry);
    if (member == "replace_all_uses_with" && never_ends()) return "value replaced with itself";
    const SeenObject *op = operand(call, Family::kOperation),
                     *anchor = operand(call, Family::kOperation, 1);
    if (op && class_of(call.entry) == "InsertionPoint" && member == "__init__" &&
        is_in_no_block(facts_, *op, call.began))
      return "InsertionPoint before an op that is in no block";
    if (!member.starts_with("move_") || !op || !anchor) return "";
    if (is_in_no_block(facts_, *op, call.began)) return "move of an op that is in no block";
    return is_in_no_block(facts_, *anchor, call.began) ? "move beside an op that is in no block"
                                                       : "";
  }

  bool mixes_contexts(const SeenCall& call) const {
    ObjectId first = 0;
    for (const ObjectId id : call.operands) {
      const ObjectId context = facts_.object(id) ? context_of(facts_, *facts_.object(id)) : 0;
      if (first && context && context != first) return true;
      if (context) first = context;
    }
    return false;
  }

  // How a call that was let through may have broken the IR.
  std::string harm_of(const SeenCall& call) const {
    const std::string_view member = last_word(call.entry), owner = class_of(call.entry);
    const SeenObject* op = operand(call, Family::kOperation);
    const IrPlace place = op ? place_of(facts_, *op) : IrPlace{};
    const bool puts =
        op && (member == "append" || member == "insert" || member.starts_with("move_"));
    if (member == "erase" && place.is_modules_own_op()) return "erase of a Module's own op";
    if (member == "detach_from_parent" && op && is_in_no_block(facts_, *op, call.began))
      return std::string(place.is_modules_own_op() ? "detach of a Module's own op" : kTwins);
    if (owner == "InsertionPoint" && member == "after" && op &&
        cause_.hazard == Hazard::kFailedCall && is_in_no_block(facts_, *op, call.began))
      return "InsertionPoint after an op that is in no block";
    if (puts && never_ends() && owner != "SymbolTable") return "op put inside itself";
    if (puts && place.is_modules_own_op()) return "Module's own op put in a block";
    if (puts && owner == "SymbolTable" && is_in_no_block(facts_, *op, call.began))
      return "detached op given to SymbolTable.insert";
    if (member == "append_to") {
      const IrPlace block = place_of(facts_, *facts_.receiver_of(call));
      if (never_ends()) return "block put inside itself";
      if (block.in_module && block.level == 2) return "body taken from a module";
    }
    if (!member.starts_with("__") && call.purpose != SeenCall::Purpose::kGet &&
        mixes_contexts(call))
      return puts || member == "append_to" ? "IR moved to another Context"
             : member == "run"             ? "pass run on IR of another Context"
                                           : "objects of two Contexts mixed";
    // These take an index that they do not check. Nothing that was freed explains such a failure.
    if (cause_.hazard != Hazard::kFailedCall || !call.given_number) return "";
    if (member == "erase_argument") return "erase_argument out of range";
    if (member == "__setitem__" && owner == "OpOperandList") return "operand assigned out of range";
    return member == "__setitem__" && owner == "OpSuccessors" ? "successor assigned out of range"
                                                              : "";
  }

  std::string damage() const {
    for (const SeenCall& call : facts_.calls | std::views::values)
      if (is_from_mlir(call.entry) && !call.raised &&
          (last_word(call.entry) != "append_to" || call.has_receiver))
        if (std::string harm = harm_of(call); !harm.empty()) return harm;
    return "";
  }

  const Failure& failure_;
  const Facts& facts_;
  Diagnosis& diagnosis_;
  Cause& cause_;
};

// Whether the failure needs nothing of the package but its copy of MLIR.
bool is_inherited(const Failure& failure, const Diagnosis& diagnosis) {
  const Cause& cause = diagnosis.cause;
  std::vector<std::string_view> names;
  for (const std::string* name : {&cause.handle, &cause.given_by, &cause.failed_in})
    if (name->find('.') != std::string::npos) names.emplace_back(*name);
  if (names.empty())
    for (const auto& [began, call] : failure.facts.calls)
      if (!last_word(call.entry).starts_with("register_")) names.emplace_back(call.entry);
  return !names.empty() && std::ranges::all_of(names, [](std::string_view name) {
    return is_from_mlir(name) && !name.starts_with("mlir.");
  });
}

}  // namespace

void fold_mlir(const Failure& failure, Diagnosis& diagnosis) {
  if (std::ranges::none_of(failure.facts.calls,
                           [](auto& each) { return is_from_mlir(each.second.entry); }))
    return;
  if (std::string name = Folding(failure, diagnosis).name(); !name.empty()) {
    diagnosis.cause.folded = std::move(name);
    diagnosis.is_explained = true;
    if (diagnosis.bug_class >= BugClass::kOther)
      diagnosis.bug_class = diagnosis.cause.folded.ends_with("out of range")
                                ? BugClass::kArgument
                                : usual_class(failure.kind);
  }
  if (is_inherited(failure, diagnosis)) diagnosis.origin = Origin::kInherited;
}

}  // namespace dangle
