// What the types of a unit are made of, as far as its tokens tell without a compiler.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "usercode/tokens.hpp"

namespace headrace::usercode {

/// Types are given as text, and known by their last name. One that has two definitions is unknown.
class Structs {
 public:
  void survey(const Lexed& file);

  /// Whether it is known to be a struct, or a template's instance.
  bool is_class(std::string_view type) const;
  /// Whether it is a struct without constructors or pointers, a `std::array` or `Results`, with no
  /// argument left to deduce.
  bool takes_lists(std::string_view type) const;
  /// An unknown type may.
  bool may_hold_integers(std::string_view type) const;
  /// The name of a member, at any depth, that is a pointer or a reference.
  std::optional<std::string> pointer_in(std::string_view type) const;
  /// The type of a member's numbers, without aliases, arrays or `std::complex`. Empty if there is
  /// no such member.
  std::string scalar_of_member(std::string_view type, std::string_view member) const;

 private:
  /// A base, or what an alias or a container stands for, has no name.
  struct Member {
    std::string name;
    std::string type;
  };
  struct Definition {
    /// Of a template, each with its default.
    std::vector<Member> parameters{};
    std::vector<Member> members{};
    bool is_alias = false;
    bool has_constructor = false;
  };
  class Scanner;

  /// With the template's arguments in place.
  std::optional<Definition> definition_of(std::string_view type) const;
  std::string without_aliases(std::string type) const;
  /// The first of the members that are not known to have members, for which `wanted` holds.
  std::optional<Member> find_leaf(std::string_view type,
                                  const std::function<bool(const Member&)>& wanted) const;

  std::multimap<std::string, Definition, std::less<>> definitions_;
};

}  // namespace headrace::usercode
