#include "device/counters.hpp"

namespace headrace::device {

Counters& counters() {
  static Counters instance;
  return instance;
}

}  // namespace headrace::device
