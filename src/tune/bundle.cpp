#include "tune/bundle.hpp"

#include <nlohmann/json.hpp>

#include "codegen/embedded.hpp"
#include "device/digest.hpp"
#include "device/kernel_cache.hpp"
#include "graph/fail.hpp"
#include "tune/identity.hpp"

namespace headrace::tuning {
namespace {

// A bundle is a line with its version, the digest of the rest, then CBOR.
constexpr std::string_view kBundleMark = "headrace bundle ";
constexpr std::string_view kBundleVersion = "1\n";

std::string release_digest() {
  std::vector<std::string_view> texts;
  for (const auto* headers :
       {&codegen::kernel_headers(), &codegen::prelude_headers(), &codegen::stage_api_headers()}) {
    for (const codegen::SourceFile& header : *headers) texts.emplace_back(header.text);
  }
  return device::digest(texts);
}

bool take_prefix(std::string_view& bytes, std::string_view prefix) {
  const bool found = bytes.starts_with(prefix);
  if (found) bytes.remove_prefix(prefix.size());
  return found;
}

}  // namespace

Bundle bundle_for(const graph::Graph& graph, const device::Backend& backend, bool exact) {
  return {pipeline_digest(graph), backend.model(), release_digest(), exact};
}

std::string to_bytes(const Bundle& bundle) {
  nlohmann::json root{{"pipeline", bundle.pipeline},        {"device", bundle.device},
                      {"release", bundle.release},          {"exact", bundle.exact},
                      {"plan", plan::to_json(bundle.plan)}, {"kernels", nlohmann::json::object()}};
  for (const auto& [request, bytes] : bundle.kernels) {
    root["kernels"][request] =
        nlohmann::json::binary(std::vector<std::uint8_t>(bytes.begin(), bytes.end()));
  }
  std::string body;
  nlohmann::json::to_cbor(root, body);
  return fmt::format("{}{}{}{}", kBundleMark, kBundleVersion,
                     device::digest(std::array<std::string_view, 1>{body}), body);
}

Bundle bundle_from_bytes(std::string_view bytes) try {
  if (!take_prefix(bytes, kBundleMark)) fail("this is no Headrace bundle");
  if (!take_prefix(bytes, kBundleVersion))
    fail("the bundle has a format version that this Headrace does not read");
  const std::string_view body = bytes.substr(std::min(bytes.size(), device::kDigestLength));
  if (!bytes.starts_with(device::digest({&body, 1})))
    fail("the bundle is damaged: it fails its checksum");

  const nlohmann::json root = nlohmann::json::from_cbor(body);
  Bundle bundle{root.at("pipeline"), root.at("device"), root.at("release"), root.at("exact"),
                plan::from_json(root.at("plan").get<std::string>())};
  for (const auto& kernel : root.at("kernels").items()) {
    const auto& binary = kernel.value().get_binary();
    bundle.kernels.push_back({kernel.key(), {binary.begin(), binary.end()}});
  }
  return bundle;
} catch (const nlohmann::json::exception& error) {
  fail("the bundle is damaged: {}", error.what());
}

plan::Plan open_bundle(std::string_view bytes, const graph::Graph& graph,
                       const device::Backend& backend, bool exact) {
  Bundle bundle = bundle_from_bytes(bytes);
  const Bundle wanted = bundle_for(graph, backend, exact);
  if (bundle.device != wanted.device) {
    fail("the bundle was made for '{}', but the device {} is '{}'", bundle.device, backend.name(),
         wanted.device);
  }
  if (bundle.release != wanted.release) fail("the bundle was made by another release of Headrace");
  if (bundle.pipeline != wanted.pipeline)
    fail("the bundle was made for another pipeline, or from other stage headers");
  if (bundle.exact != exact)
    fail("the bundle was made {} the option exact", exact ? "without" : "with");
  for (device::Image& image : bundle.kernels) device::supply(std::move(image));
  return std::move(bundle.plan);
}

}  // namespace headrace::tuning
