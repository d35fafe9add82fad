// Adds to a report what the tap knows of the failure; worker/facts.cpp reads it.
#pragma once

#include "fence/block.h"
#include "fence/report.h"

namespace tap {

// `block` is the freed one that was touched; its start is 0 if that is not known. Takes no lock.
void write_facts(fence::Report& report, const fence::Block& block);

}  // namespace tap
