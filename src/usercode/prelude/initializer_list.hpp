#pragma once

// NVRTC has std::initializer_list built in.
