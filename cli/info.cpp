#include <headrace/device.hpp>

#include "command.hpp"
#include "report.hpp"

namespace cli {

namespace {

class InfoCommand : public Command {
 public:
  std::string name() const override { return "info"; }
  std::string summary() const override { return "Show devices, limits, compilers and the cache"; }

  std::vector<Option> options() override {
    return {switch_option("--json", "Print one line of JSON", json_)};
  }

  int run() override {
    print_object(headrace::system_info(), json_ ? Style::json : Style::table);
    return 0;
  }

 private:
  bool json_ = false;
};

}  // namespace

Command& info_command() {
  static InfoCommand command;
  return command;
}

}  // namespace cli
