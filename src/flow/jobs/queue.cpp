#include "flow/jobs/queue.hpp"

#include <algorithm>

#include "execute/executor.hpp"
#include "flow/jobs/proxy.hpp"
#include "flowshop/problem.hpp"
#include "graph/fail.hpp"
#include "tune/store.hpp"

namespace headrace::flow::jobs {
namespace {

constexpr int kLargestCapacity = 65536;
constexpr std::size_t kMostKeptPrograms = 64;

void check_link(const LinkModel& link) {
  for (const double rate : {link.upload_bytes_per_second, link.download_bytes_per_second,
                            link.staged_bytes_per_second}) {
    if (!(rate >= 1)) fail("job queue: the link has a rate of {} bytes a second", rate);
  }
  if (!flowshop::is_within(link.copy_seconds, 0, 1))
    fail("job queue: the link's copy_seconds is {}; it may be 0 to 1", link.copy_seconds);
  flowshop::check({.jobs = {}, .slowdown = link.slowdown});
}

std::vector<Station> stations_for(const std::vector<Device>& devices,
                                  const JobQueueOptions& options) {
  if (devices.empty() || devices.size() > DeviceSet().size())
    fail("job queue: there are {} devices; it takes 1 to {}", devices.size(), DeviceSet().size());
  if (options.capacity < 1 || options.capacity > kLargestCapacity)
    fail("job queue: the capacity is {}; it may be 1 to {}", options.capacity, kLargestCapacity);
  if (options.method == flowshop::Method::mip)
    fail("job queue: the method mip takes longer than the jobs that it would order; use best");
  if (options.link) check_link(*options.link);
  std::vector<Station> stations;
  stations.reserve(devices.size());
  for (const Device& device : devices)
    stations.push_back({internals(device), options.link ? *options.link : calibrate_link(device)});
  return stations;
}

/// Nothing where the program has a plan of its own that does not suit the device.
std::optional<Program> twin_on(const std::shared_ptr<device::Backend>& backend,
                               const Program& program) {
  const execute::Executor& executor = internals(program);
  if (executor.backend() == backend) return program;
  try {
    return Program(std::make_shared<execute::Executor>(
        executor.graph(), backend, executor.options(),
        tuning::stored_plans(backend, executor.options()), executor.chain_contents()));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Queue::Queue(const std::vector<Device>& devices, const JobQueueOptions& options)
    : stations_(stations_for(devices, options)),
      memory_limit_(options.memory_limit),
      table_(stations_, options.method, options.capacity) {
  proxies_.reserve(stations_.size());
  try {
    for (int device = 0; device < std::ssize(stations_); ++device)
      proxies_.push_back(
          std::make_unique<Proxy>(table_, *stations_[device].backend, device, memory_limit_));
  } catch (...) {
    table_.close();
    throw;
  }
}

Queue::~Queue() { table_.close(); }

std::shared_ptr<const Queue::Twins> Queue::twins_of(const Program& program) {
  const std::scoped_lock lock(twins_mutex_);
  const auto found = std::ranges::find(
      twins_, &internals(program), [](const auto& twins) { return &internals(twins->original); });
  if (found != twins_.end()) {
    twins_.splice(twins_.begin(), twins_, found);
    return twins_.front();
  }
  Twins twins{program, {}};
  for (const Station& station : stations_)
    twins.by_device.push_back(twin_on(station.backend, program));
  if (twins_.size() == kMostKeptPrograms) twins_.pop_back();
  return twins_.emplace_front(std::make_shared<const Twins>(std::move(twins)));
}

// Integer arguments may be counts of steps, so they tell kernel times apart.
std::unique_ptr<Ticket> Queue::program_ticket(detail::JobSpec& spec) {
  std::shared_ptr<const Twins> twins = twins_of(*spec.program);
  auto code = reinterpret_cast<std::size_t>(&internals(*spec.program));
  for (const Argument& argument : spec.arguments)
    code = mix_hash(code, internals(argument).integer.value_or(0));
  std::unique_ptr<Ticket> ticket = make_ticket(spec, code, stations_, memory_limit_);
  for (std::size_t device = 0; device < stations_.size(); ++device) {
    if (!twins->by_device[device]) ticket->devices.reset(device);
  }
  if (ticket->devices.none())
    fail("job queue: the program's plan suits no device that could run the job");
  ticket->launch = [twins = std::move(twins), arguments = std::move(spec.arguments)](
                       int device, const Token& token, std::span<const detail::TokenArray> held) {
    Bindings inputs;
    Bindings outputs;
    for (const detail::TokenArray& array : held)
      (array.view.writable ? outputs : inputs)
          .push_back({std::string(array.name), View(array.view)});
    return internals(*twins->by_device[device]).run(token.stream(), inputs, outputs, arguments);
  };
  return ticket;
}

std::unique_ptr<Ticket> Queue::ticket_for(detail::JobSpec& spec) {
  if (spec.program) return program_ticket(spec);
  if (!spec.launch) fail("job queue: the job's function is empty");
  using Plain = void (*)(const Token&);
  const Plain* plain = spec.launch.target<Plain>();
  const std::size_t code = plain != nullptr
                               ? reinterpret_cast<std::size_t>(*plain)
                               : reinterpret_cast<std::size_t>(&spec.launch.target_type());
  std::unique_ptr<Ticket> ticket = make_ticket(spec, code, stations_, memory_limit_);
  ticket->launch = [launch = std::move(spec.launch)](int /*device*/, const Token& token,
                                                     auto /*held*/) {
    launch(token);
    return nullptr;
  };
  return ticket;
}

std::vector<JobFuture> Queue::submit(std::span<Job> jobs) {
  if (is_proxy_thread()) fail("job queue: a job's function cannot submit jobs");
  std::vector<std::unique_ptr<Ticket>> tickets;
  std::vector<JobFuture> futures;
  for (Job& job : jobs) {
    Ticket& ticket = *tickets.emplace_back(ticket_for(internals(job)));
    for (const std::shared_ptr<Outcome>& other : ticket.after) {
      if (other->queue != this && !other->has_ended())
        fail("job queue: `after` names an unfinished job of another queue");
    }
    std::erase_if(ticket.after,
                  [](const auto& other) { return other->has_ended() && !other->has_failed(); });
    forecast_copies(ticket, stations_[ticket.first_device()], ticket.first_device());
    ticket.outcome->queue = this;
    futures.push_back(ticket.outcome->make_future());
  }
  if (!tickets.empty()) table_.admit(std::move(tickets));
  return futures;
}

}  // namespace headrace::flow::jobs
