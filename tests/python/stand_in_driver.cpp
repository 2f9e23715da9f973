// A libcuda.so.1 that knows of one array, whose first float a stream has yet to write.
#include <cstdint>

namespace {

enum Attribute : std::uint8_t { memory_type = 2, is_managed = 8, device_ordinal = 9 };

float* late_array = nullptr;
bool late_is_managed = false;
void* late_stream = nullptr;
int contexts = 0;

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

void write_late(float* array, int managed, void* stream) {
  late_array = array;
  late_is_managed = managed != 0;
  late_stream = stream;
}

int cuPointerGetAttributes(unsigned count, const int* attributes, void** values, void* address) {
  const bool known = address == late_array;
  for (unsigned index = 0; index < count; ++index) {
    int& value = *static_cast<int*>(values[index]);
    value = 0;
    if (known && attributes[index] == memory_type) value = late_is_managed ? 2 : 1;
    if (known && attributes[index] == is_managed) value = static_cast<int>(late_is_managed);
    if (known && attributes[index] == device_ordinal) value = 1;
  }
  return 0;
}

int cuDeviceGet(int* handle, int index) {
  *handle = index;
  return 0;
}

int cuDevicePrimaryCtxRetain(void** context, int handle) {
  *context = handle == 1 ? &contexts : nullptr;
  return 0;
}

int cuCtxPushCurrent_v2(void* context) {
  contexts += static_cast<int>(context == &contexts);
  return 0;
}

int cuCtxPopCurrent_v2(void** /*context*/) {
  --contexts;
  return 0;
}

int cuStreamIsCapturing(void* /*stream*/, int* status) {
  *status = 0;
  return 0;
}

int cuStreamSynchronize(void* stream) {
  if (contexts == 1 && stream == late_stream) *late_array = 7;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
