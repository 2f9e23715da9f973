#include <exception>
#include <new>

#include <CLI/CLI.hpp>

#include "command.hpp"
#include "interrupt.hpp"
#include "ranks.hpp"

namespace {

void declare(CLI::App& parser, const cli::Option& option) {
  const auto take = [option](const std::string& value) {
    try {
      option.take(value);
    } catch (const std::runtime_error& error) {
      throw CLI::ValidationError(option.names, error.what());
    }
  };
  if (option.placeholder.empty()) {
    parser.add_flag_callback(
        option.names, [take] { take(""); }, option.help);
    return;
  }
  if (option.placeholder.starts_with('[')) {
    // CLI11 gives a flag without a value the value "true".
    parser.add_flag(option.names, option.help)->each([take](const std::string& value) {
      take(value == "true" ? "" : value);
    });
    return;
  }
  CLI::Option* added = parser.add_option(
      option.names,
      [take](const CLI::results_t& values) {
        for (const std::string& value : values) take(value);
        return true;
      },
      option.help);
  added->type_name(option.placeholder);
  if (option.placeholder.ends_with("...")) added->take_all();
  if (!option.names.starts_with('-') && option.placeholder == "FILE")
    added->expected(1, -1)->allow_extra_args();
}

int dispatch(int argc, char** argv) {
  const std::vector commands{
      &cli::filter_command(),   &cli::hotspot_command(),   &cli::cell_command(),
      &cli::box_command(),      &cli::pyramid_command(),   &cli::laplacian_command(),
      &cli::faces_command(),    &cli::lattice_command(),   &cli::flux_modes_command(),
      &cli::schedule_command(), &cli::translate_command(), &cli::info_command()};
  CLI::App app("Stencil pipelines, fused and run on the GPU or the CPU.", "headrace");
  app.set_version_flag("--version", HEADRACE_VERSION);
  app.require_subcommand(0, 1);
  for (cli::Command* command : commands) {
    // Before the parser, so that one rank tells of a wrong call.
    if (argc > 1 && argv[1] == command->name() && command->scales_out() && cli::launched_by_mpi())
      cli::join_ranks();
    CLI::App* parser = app.add_subcommand(command->name(), command->summary());
    for (const cli::Option& option : command->options()) declare(*parser, option);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw cli::UsageError(std::string(error.what()) + " (see --help)");
  }
  for (cli::Command* command : commands) {
    if (app.got_subcommand(command->name())) return command->run();
  }
  std::cerr << app.help();
  return cli::kWrongCall;
}

}  // namespace

int main(int argc, char** argv) {
  cli::handle_signals(argc, argv);
  try {
    return cli::conclude(dispatch(argc, argv), std::nullopt);
  } catch (const cli::UsageError& error) {
    return cli::conclude(cli::kWrongCall, error.what());
  } catch (const std::bad_alloc&) {
    return cli::conclude(cli::kFailedJob, "not enough memory");
  } catch (const std::exception& error) {
    return cli::conclude(cli::kFailedJob, error.what());
  }
}
