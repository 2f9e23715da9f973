# Sets `result` to a C++ std::string_view literal that holds the bytes given as hex digits.
function(_headrace_literal result hex)
  string(REPEAT "." 48 line)
  string(REGEX REPLACE "(${line})" "\\1\"\n\"" hex "${hex}")
  string(REGEX REPLACE "([0-9a-f][0-9a-f])" "\\\\x\\1" hex "${hex}")
  set(${result} "\"${hex}\"sv" PARENT_SCOPE)
endfunction()

function(_headrace_text_literal result text)
  string(HEX "${text}" hex)
  _headrace_literal(literal "${hex}")
  set(${result} "${literal}" PARENT_SCOPE)
endfunction()

function(_headrace_file_literal result path)
  file(READ "${path}" hex HEX)
  _headrace_literal(literal "${hex}")
  set(${result} "${literal}" PARENT_SCOPE)
endfunction()
