// Each harness reads some bytes. It may throw `headrace::Error`; any other failure is a fault.
#pragma once

#include <stdexcept>
#include <string_view>

namespace fuzz {

void npy(std::string_view bytes);
void grid(std::string_view bytes);
void image(std::string_view bytes);
void tiff(std::string_view bytes);
void video(std::string_view bytes);
void ildg(std::string_view bytes);
void cascade(std::string_view bytes);
void sbml(std::string_view bytes);
void jobs(std::string_view bytes);

void plan(std::string_view bytes);
/// Takes the bytes for the choices of a plan that is well formed, but seldom legal.
void legality(std::string_view bytes);
/// Takes the bytes for a bundle's body, and gives them their checksum.
void bundle(std::string_view bytes);

inline void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

}  // namespace fuzz
