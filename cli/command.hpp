// A command as plain data, so that only main.cpp pays for compiling the argument parser.
#pragma once

#include <cstdint>
#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace cli {

constexpr int kFailedJob = 1;
constexpr int kWrongCall = 2;

/// A mistake in the call itself, whatever the files hold.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Option {
  /// As "-o,--output". A name without dashes is positional. As "FILE" it takes all that are left,
  /// one at a time.
  std::string names;
  /// Stands for the value in the help. Empty for a switch; as "[=N]" for a switch that may have
  /// one; as "ID..." for an option that may be repeated.
  std::string placeholder;
  std::string help;
  /// Anything it throws is a wrong call.
  std::function<void(const std::string& value)> take;
};

class Command {
 public:
  virtual ~Command() = default;
  virtual std::string name() const = 0;
  virtual std::string summary() const = 0;
  virtual std::vector<Option> options() = 0;
  /// Whether the ranks of an mpirun share its job. Otherwise each does all of it.
  virtual bool scales_out() const { return false; }
  /// Returns the exit status, or throws.
  virtual int run() = 0;
};

Command& box_command();
Command& cell_command();
Command& faces_command();
Command& filter_command();
Command& flux_modes_command();
Command& hotspot_command();
Command& info_command();
Command& laplacian_command();
Command& lattice_command();
Command& pyramid_command();
Command& schedule_command();
Command& translate_command();

Option switch_option(std::string names, std::string help, bool& target);
Option path_option(std::string names, std::string placeholder, std::string help,
                   std::string& target);
Option inputs_option(std::string name, std::string help, std::vector<std::string>& target);
/// The help ends with the value that `target` has now.
Option integer_option(std::string names, const std::string& help, int least, int most, int& target);
Option steps_option(std::int64_t& target);

std::int64_t parse_integer(std::string_view text, std::int64_t least, std::int64_t most);
/// Finite.
double parse_real(std::string_view text);
double parse_positive(std::string_view text);
/// As "256MB", "1.5GiB" or "4096".
std::size_t parse_bytes(std::string_view text);

/// Writes "headrace: message" to standard error.
void tell(std::string_view message);

}  // namespace cli
