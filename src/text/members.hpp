// The members of a header's struct, to which a stage's parameters are assigned.
#pragma once

#include <string_view>

#include "text/functor.hpp"
#include "text/reals.hpp"
#include "usercode/structs.hpp"

namespace headrace::text {

class StructMembers {
 public:
  explicit StructMembers(const Code& code);

  /// The type of a member's numbers. Null if the header's text does not tell.
  const Element* scalar_of(std::string_view member) const;

 private:
  std::string type_;
  usercode::Structs structs_;
};

/// Refuses a real that would become 0 or infinite in the member, and an integer member's value that
/// would change. Unless its `scalar` is known, a member is taken to hold floats.
void require_fit(const Element& element, const Data& data, const Element* scalar,
                 std::string_view parameter);

}  // namespace headrace::text
