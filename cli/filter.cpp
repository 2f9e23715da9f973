#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <headrace/stencil.hpp>

#include "filter_table.hpp"
#include "image_batch.hpp"

namespace cli {

namespace {

using headrace::AnyField;
using headrace::DType;
using headrace::promote_types;

DType parse_sample_type(const std::string& name) {
  for (const DType type : {DType::uint8, DType::uint16, DType::uint32, DType::int8, DType::int16,
                           DType::int32, DType::float32, DType::float64}) {
    if (headrace::name_of(type) == name) return type;
  }
  throw UsageError(
      fmt::format("'{}' is not float32, float64, or an int or uint of 8, 16 or 32 bits", name));
}

DType type_of_samples(const io::FileArray& samples) {
  return std::visit([]<class T>(const io::Array<T>&) { return headrace::kDTypeOf<T>; }, samples);
}

template <class... T>
io::FileArray samples_of(DType type, const io::Extents& shape,
                         std::type_identity<std::variant<io::Array<T>...>> /*types*/) {
  std::optional<io::FileArray> samples;
  ((headrace::kDTypeOf<T> == type ? void(samples = io::Array<T>(shape)) : void()), ...);
  return std::move(samples).value();
}

/// The float that holds its values.
DType real_for(DType type) { return promote_types(type, DType::float32); }

/// Rounds and saturates.
AnyField stored_as(const AnyField& field, DType type) {
  if (field.dtype() == type || real_for(type) == type) return field.astype(type);
  return headrace::rint(field.astype(real_for(field.dtype()))).astype(type);
}

AnyField with_alpha_of(const AnyField& input, const AnyField& result, std::int64_t channels) {
  const auto formula = [&](std::span<const headrace::Neighbours> given) {
    return std::vector{where(headrace::index(-1) == channels - 1, given[0], given[1])};
  };
  return headrace::stencil(formula, {{stored_as(input, result.dtype())}, {result}}, "alpha")[0];
}

class FilterCommand : public Command {
 public:
  std::string name() const override { return "filter"; }
  std::string summary() const override { return "Apply one of scipy.ndimage's filters"; }

  std::vector<Option> options() override {
    std::vector<std::string> names;
    for (const NamedFilter& filter : named_filters()) names.push_back(filter.name);
    std::vector<Option> own = given_.options();
    own.push_back({"NAME", "FILTER", fmt::to_string(fmt::join(names, ", ")),
                   [this](const std::string& name) { filter_ = &filter_named(name); }});
    own.push_back({"--type", "NAME", "The result's, such as uint8, int16 or float32",
                   [this](const std::string& name) { type_ = parse_sample_type(name); }});
    return batch_.with_shared(std::move(own));
  }

  int run() override {
    if (filter_ == nullptr) throw UsageError("name a filter (see --help)");
    given_.check(filter_->name, filter_->needed, filter_->allowed);
    for (const std::string& path : given_.files()) batch_.protect(path);
    return batch_.convert(
        [this](Runner& runner, const io::Image& image, std::optional<io::ImageFormat> format,
               Report& report) { return filtered(runner, image, format, report); });
  }

 private:
  using Result = NamedFilter::Result;

  std::vector<int> axes_in(const io::Image& image) const {
    const io::Extents& shape = io::shape_of(image.samples);
    const io::Layout layout = io::layout_of(shape);
    const bool has_channels =
        shape.size() == 4 || (shape.size() == 3 && shape[2] <= io::kMaxChannels);
    std::vector<int> axes(shape.size() - (has_channels ? 1 : 0));
    std::iota(axes.begin(), axes.end(), 0);
    axes = given_.integers("axes").value_or(axes);
    for (const int axis : axes) {
      if (axis >= 0 && axis < std::ssize(shape) && std::ranges::count(axes, axis) == 1) continue;
      throw UsageError(fmt::format("--axes are distinct numbers from 0 to {} for an image of {}",
                                   shape.size() - 1, io::describe(shape)));
    }
    const bool joins_pages =
        std::ranges::count(axes, 0) > 0 && (filter_->name != "rotate" || axes.size() == 2);
    if (image.is_hyperstack && joins_pages) {
      throw headrace::Error(
          "this hyperstack's pages are of several channels or times, and form no volume; filter "
          "each by itself with --axes 1,2");
    }
    if (filter_->result == Result::threshold && layout.channels > 1) {
      throw headrace::Error(fmt::format("a threshold is for a grey image, but this has {} channels",
                                        layout.channels));
    }
    return axes;
  }

  DType result_type(DType input, std::optional<io::ImageFormat> format) const {
    const bool is_picture = format == io::ImageFormat::png || format == io::ImageFormat::jpeg;
    const bool is_mask = filter_->result == Result::mask || filter_->result == Result::threshold;
    const bool is_real = filter_->result == Result::real && !is_picture;
    return type_.value_or(is_mask ? DType::uint8 : is_real ? real_for(input) : input);
  }

  io::FileArray filtered(Runner& runner, const io::Image& image,
                         std::optional<io::ImageFormat> format, Report& report) const {
    const io::Extents& shape = io::shape_of(image.samples);
    headrace::Pipeline pipeline;
    const AnyField input =
        pipeline.input("image", type_of_samples(image.samples), static_cast<int>(shape.size()));
    const DType type = result_type(input.dtype(), format);
    const bool is_threshold = filter_->result == Result::threshold;
    const bool needs_reals =
        filter_->result == Result::real || (real_for(type) == type && !is_threshold);
    const DType real = real_for(promote_types(input.dtype(), type));
    AnyField result =
        filter_->add({given_, needs_reals ? input.astype(real) : input, shape, axes_in(image)});
    double threshold = 0;
    headrace::Bindings outputs;
    if (is_threshold) {
      pipeline.output("threshold", result.astype(DType::float64));
      outputs.push_back({"threshold", headrace::view(&threshold, headrace::Shape())});
      result = input > result.astype(input.dtype());
    }
    if (result.dtype() == DType::boolean) result = result.astype(DType::uint8) * 255;
    result = stored_as(result, type);
    const std::int64_t channels = io::layout_of(shape).channels;
    if (channels % 2 == 0 && filter_->result != Result::moved &&
        image.format == io::ImageFormat::png)
      result = with_alpha_of(input, result, channels);
    pipeline.output("result", result);

    const headrace::Program program = runner.compile(pipeline);
    const auto view = [](auto& array) { return view_of(array); };
    const headrace::View source = std::visit(view, image.samples);
    const headrace::Shape made = program.output_shapes({{"image", source.shape()}}).at("result");
    io::FileArray samples =
        samples_of(type, {made.begin(), made.end()}, std::type_identity<io::FileArray>());
    outputs.push_back({"result", std::visit(view, samples)});
    runner.run(program, {{"image", source}}, outputs);
    if (std::isnan(threshold)) throw headrace::Error("NaN or an infinity leaves no threshold");
    if (is_threshold) report.push_back({"threshold", threshold});
    return samples;
  }

  ImageBatch batch_;
  FilterArguments given_;
  const NamedFilter* filter_ = nullptr;
  std::optional<DType> type_;
};

}  // namespace

Command& filter_command() {
  static FilterCommand command;
  return command;
}

}  // namespace cli
