// Names the cause of an error that came of running out of memory, descriptors, processes or space.
#pragma once

#include <exception>
#include <string>

namespace dangle {

// The error's message, followed by the shortage behind it and the remedy, if it tells of one.
std::string message_of(const std::exception& error);

}  // namespace dangle
