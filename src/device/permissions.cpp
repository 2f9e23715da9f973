#include "device/permissions.hpp"

#include <grp.h>
#include <pwd.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <string_view>
#include <vector>

namespace headrace::device {
namespace {

constexpr std::size_t kAccountBytes = 16384;

/// The user's primary group, if it has the user's name and lists no other member.
std::optional<gid_t> find_private_group() {
  std::vector<char> user_text(kAccountBytes);
  std::vector<char> group_text(kAccountBytes);
  passwd user{};
  passwd* found_user = nullptr;
  ::getpwuid_r(::geteuid(), &user, user_text.data(), user_text.size(), &found_user);
  if (found_user == nullptr) return std::nullopt;
  group primary{};
  group* found_group = nullptr;
  ::getgrgid_r(user.pw_gid, &primary, group_text.data(), group_text.size(), &found_group);
  const std::string_view name = user.pw_name;
  if (found_group == nullptr || primary.gr_name != name) return std::nullopt;
  for (char** member = primary.gr_mem; *member != nullptr; ++member) {
    if (*member != name) return std::nullopt;
  }
  return user.pw_gid;
}

}  // namespace

std::optional<std::string> why_not_private(const std::filesystem::path& path,
                                           const struct stat& status) {
  if (status.st_uid != ::geteuid()) return "it belongs to another user";
  if ((status.st_mode & S_IWOTH) != 0) return "other users can write to it";
  if ((status.st_mode & S_IWGRP) == 0) return std::nullopt;
  // With such a list, the group's bits stand for everyone that it names.
  if (::getxattr(path.c_str(), "system.posix_acl_access", nullptr, 0) > 0)
    return "its access control list may let other users write to it";
  static const std::optional<gid_t> private_group = find_private_group();
  if (status.st_gid != private_group) return "its group can write to it, and is not the user's own";
  return std::nullopt;
}

}  // namespace headrace::device
