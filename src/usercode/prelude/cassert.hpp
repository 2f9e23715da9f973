#pragma once

// A failed assertion would destroy the CUDA context. Checked mode and the CPU do evaluate them.
#undef assert
#define assert(...) static_cast<void>(0)
