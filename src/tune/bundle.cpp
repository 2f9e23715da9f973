#include "tune/bundle.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "codegen/embedded.hpp"
#include "device/digest.hpp"
#include "device/kernel_cache.hpp"
#include "graph/fail.hpp"
#include "tune/identity.hpp"
#include "usercode/embedded.hpp"

namespace headrace::tuning {
namespace {

// A bundle is a line with its version, the digest of the rest, then CBOR.
constexpr std::string_view kBundleMark = "headrace bundle ";
constexpr std::string_view kBundleVersion = "1\n";
constexpr std::uint64_t kMaxBundleKernels = 1 << 16;

std::string release_digest() {
  std::vector<std::string_view> texts;
  for (const auto* headers :
       {&codegen::kernel_headers(), &usercode::prelude_headers(), &usercode::stage_api_headers()}) {
    for (const codegen::SourceFile& header : *headers) texts.emplace_back(header.text);
  }
  return device::digest(texts);
}

bool take_prefix(std::string_view& bytes, std::string_view prefix) {
  const bool found = bytes.starts_with(prefix);
  if (found) bytes.remove_prefix(prefix.size());
  return found;
}

/// Takes only the CBOR that `to_bytes` writes. The JSON library's reader recurses without limit.
class BundleBody {
 public:
  enum Type { kBytes = 2, kText = 3, kMap = 5, kSimple = 7 };

  explicit BundleBody(std::string_view bytes) : rest_(bytes) {}

  /// A length, or the number of a simple value.
  std::uint64_t head(Type type) {
    constexpr int kLeastWide = 24;  // from here: 1, 2, 4 or 8 bytes follow
    const int own = static_cast<unsigned char>(take(1)[0]) - (type << 5);
    require(own >= 0 && own < kLeastWide + 4);
    if (own < kLeastWide) return own;
    std::uint64_t value = 0;
    for (const unsigned char byte : take(1U << (own - kLeastWide))) value = value << 8U | byte;
    return value;
  }

  std::string string(Type type = kText) { return std::string(take(head(type))); }

  BundleBody& key(std::string_view name) {
    require(take(head(kText)) == name);
    return *this;
  }

  bool boolean() {
    constexpr std::uint64_t kFalse = 20;
    const std::uint64_t value = head(kSimple) - kFalse;
    require(value <= 1);
    return value == 1;
  }

  bool is_done() const { return rest_.empty(); }

  static void require(bool holds) {
    if (!holds) fail("the bundle is damaged: it does not hold a plan and its kernels");
  }

 private:
  std::string_view take(std::uint64_t size) {
    require(size <= rest_.size());
    return std::exchange(rest_, rest_.substr(size)).substr(0, size);
  }

  std::string_view rest_;
};

/// The keys are in alphabetical order.
Bundle bundle_in(BundleBody body) {
  Bundle bundle;
  BundleBody::require(body.head(BundleBody::kMap) == 6);
  bundle.device = body.key("device").string();
  bundle.exact = body.key("exact").boolean();
  const std::uint64_t kernels = body.key("kernels").head(BundleBody::kMap);
  if (kernels > kMaxBundleKernels) fail("the bundle has more than {} kernels", kMaxBundleKernels);
  while (bundle.kernels.size() < kernels)
    bundle.kernels.push_back({body.string(), body.string(BundleBody::kBytes)});
  bundle.pipeline = body.key("pipeline").string();
  bundle.plan = plan::from_json(body.key("plan").string());
  bundle.release = body.key("release").string();
  BundleBody::require(body.is_done());
  return bundle;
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

Bundle bundle_from_bytes(std::string_view bytes) {
  if (!take_prefix(bytes, kBundleMark)) fail("this is no Headrace bundle");
  if (!take_prefix(bytes, kBundleVersion))
    fail("the bundle has a format version that this Headrace does not read");
  const std::string_view body = bytes.substr(std::min(bytes.size(), device::kDigestLength));
  if (!bytes.starts_with(device::digest({&body, 1})))
    fail("the bundle is damaged: it fails its checksum");
  return bundle_in(BundleBody(body));
}

plan::Plan open_bundle(std::string_view bytes, const graph::Graph& graph,
                       const device::Backend& backend, bool exact) {
  Bundle bundle = bundle_from_bytes(bytes);
  const Bundle wanted = bundle_for(graph, backend, exact);
  if (bundle.device != wanted.device) {
    fail("the bundle was made for '{:.200}', but the device {} is '{}'", bundle.device,
         backend.name(), wanted.device);
  }
  if (bundle.pipeline != wanted.pipeline)
    fail("the bundle was made for another pipeline, or from other stage headers");
  if (bundle.exact != exact)
    fail("the bundle was made {} the option exact", exact ? "without" : "with");
  if (bundle.release != wanted.release) {
    if (!backend.has_compiler()) {
      fail(
          "the bundle was made by another release of Headrace, so its kernels have to be compiled "
          "anew, but {} has no compiler here; export it again",
          backend.name());
    }
    bundle.kernels.clear();
  }
  for (device::Image& image : bundle.kernels) device::supply(std::move(image));
  return std::move(bundle.plan);
}

}  // namespace headrace::tuning
