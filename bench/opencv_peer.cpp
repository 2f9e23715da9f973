#include "opencv_peer.hpp"

#include <memory>
#include <stdexcept>

#include <opencv2/objdetect.hpp>

namespace bench {

FindFaces opencv_detector(const std::string& cascade_file, const faces::Search& search,
                          int min_neighbors, int threads) {
  cv::setNumThreads(threads);
  const auto classifier = std::make_shared<cv::CascadeClassifier>(cascade_file);
  if (classifier->empty()) throw std::runtime_error("OpenCV cannot read " + cascade_file);
  return [=](const std::uint8_t* frame) {
    const cv::Mat image(search.rows, search.columns, CV_8U, const_cast<std::uint8_t*>(frame));
    std::vector<cv::Rect> found;
    classifier->detectMultiScale(image, found, search.scale, min_neighbors);
    std::vector<faces::Rect> rects;
    rects.reserve(found.size());
    for (const cv::Rect& rect : found) rects.push_back({rect.x, rect.y, rect.width, rect.height});
    return rects;
  };
}

}  // namespace bench
