#pragma once

#include <string>

namespace headrace::device {

/// Tells the user, on stderr, of something that costs speed but not the run. A process says one
/// thing on each subject.
void note_once(const std::string& subject, const std::string& text);
inline void note_once(const std::string& text) { note_once(text, text); }

}  // namespace headrace::device
