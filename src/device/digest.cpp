#include "device/digest.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <vector>

namespace headrace::device {

std::string digest(std::span<const std::string_view> parts) {
  std::vector<XXH128_hash_t> hashes;
  hashes.reserve(parts.size());
  for (const std::string_view part : parts) {
    hashes.push_back(XXH3_128bits(part.data(), part.size()));
  }
  const XXH128_hash_t hash = XXH3_128bits(hashes.data(), std::span(hashes).size_bytes());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

}  // namespace headrace::device
