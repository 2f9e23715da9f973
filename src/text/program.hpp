// A compiled `text::Pipeline`. Its shapes are those of arrays: they end with the elements' axes.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <headrace/process_network.hpp>
#include <headrace/program.hpp>

#include "execute/call_stores.hpp"
#include "text/pipeline.hpp"

namespace headrace::text {

/// Call before using a device. Throws in a process that was forked after an earlier call, since
/// neither CUDA nor oneTBB's threads survive a fork.
void claim_devices();

using Values = std::map<std::string, Data>;

class Program {
 public:
  Program(const Pipeline& pipeline, const Device& device, const Options& options);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  ~Program();

  const headrace::Program& compiled() const;
  /// Before the first run: that compiles for all shapes, and later ones compile nothing.
  void avoid_compiles();
  const ProcessNetwork& network() const;
  /// Where it runs, unless a run's arrays lead it to another GPU.
  const Device& device() const { return device_; }

  /// In the order of their declarations.
  const Members& inputs() const { return inputs_; }
  const Members& outputs() const { return outputs_; }
  const Members& params() const { return params_; }

  /// Orders a run in `stream`. One that has an error to report at its end is always awaited.
  /// `on_own_gpu` spares asking the driver where the arrays are.
  void run(Stream stream, const Bindings& inputs, const Bindings& outputs,
           const Arguments& arguments, bool must_wait, bool on_own_gpu = false) const;

  /// With stores alone: computes only these parts of the outputs.
  void run_windows(const Bindings& inputs, const Bindings& outputs, const Arguments& arguments,
                   const execute::Windows& windows) const;
  /// What each such run reads; see `execute::trace_windows`.
  std::vector<execute::InputRegions> trace_windows(const Bindings& inputs, const Bindings& outputs,
                                                   const Arguments& arguments,
                                                   const std::set<std::string>& split,
                                                   const std::vector<execute::Windows>& runs) const;

  /// For a run with these values of parameters.
  Arguments arguments(const Values& given) const;
  /// Without the elements' axes.
  Shapes field_shapes(Shapes inputs) const;
  Shapes output_shapes(const Shapes& inputs, const Arguments& arguments) const;

 private:
  struct Runners {
    headrace::Program program;
    ProcessNetwork network;
  };

  Device device_;
  std::unique_ptr<Runners> runners_;
  std::vector<graph::Parameter> declared_;
  std::vector<Assembly> assemblies_;
  Members inputs_;
  Members outputs_;
  Members params_;
};

/// Throws, with the names that there are, if none is `name`. `kind` is for the message.
const Element& element_named(const Members& ports, const std::string& name, const char* kind);

}  // namespace headrace::text
