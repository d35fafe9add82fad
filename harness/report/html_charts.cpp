// The page's charts of a campaign over time: where their lines and labels go.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "report/html.h"

namespace dangle::html {
namespace {

constexpr double kLeft = 48, kRight = 500, kTop = 10, kBottom = 140;
constexpr size_t kMaxPoints = 500;

struct Series {
  const char *title, *style;
  uint64_t Sample::* value;
};
constexpr std::array kSeries = {Series{"Coverage", "coverage", &Sample::coverage},
                                Series{"Findings", "found", &Sample::findings}};

// The smallest of 1, 2, 5, 10, 20... that covers `range` in five steps.
double round_step(double range) {
  const double power = std::pow(10, std::floor(std::log10(std::max(range / 5, 1.0))));
  for (const double factor : {1, 2, 5})
    if (power * factor * 5 >= range) return power * factor;
  return power * 10;
}

std::pair<double, const char*> time_unit(double seconds) {
  if (seconds > 5 * 86400) return {86400, "d"};
  if (seconds > 5 * 3600) return {3600, "h"};
  if (seconds > 5 * 60) return {60, "min"};
  return {1, "s"};
}

std::string short_number(double value) {
  if (value >= 1e6) return fmt::format("{:g}M", value / 1e6);
  return value >= 1e3 ? fmt::format("{:g}k", value / 1e3) : fmt::format("{:g}", value);
}

Json chart(const std::vector<Sample>& timeline, const Series& series) {
  double end = 1, peak = 1;
  for (const Sample& sample : timeline) {
    end = std::max(end, sample.seconds);
    peak = std::max(peak, static_cast<double>(sample.*series.value));
  }
  const double rise = round_step(peak);
  const int levels = std::ceil(peak / rise);
  const auto x = [&](double seconds) { return kLeft + (kRight - kLeft) * (seconds / end); };
  const auto y = [&](double value) { return kBottom - (kBottom - kTop) * value / (levels * rise); };

  Json rules = Json::array(), ticks = Json::array();
  for (int level = 0; level <= levels; ++level)
    rules.push_back(
        {{"y", fmt::format("{:.1f}", y(level * rise))}, {"label", short_number(level * rise)}});
  const auto [unit, unit_name] = time_unit(end);
  const double stride = round_step(end / unit);
  for (int tick = 0; tick * stride * unit <= end; ++tick)
    ticks.push_back({{"x", fmt::format("{:.1f}", x(tick * stride * unit))},
                     {"label", fmt::format("{:g} {}", tick * stride, unit_name)}});

  std::string line = fmt::format("M{} {}", kLeft, kBottom);
  const size_t every = timeline.size() / kMaxPoints + 1;
  for (size_t index = (timeline.size() - 1) % every; index < timeline.size(); index += every)
    line += fmt::format("H{:.1f}V{:.1f}", x(timeline[index].seconds),
                        y(static_cast<double>(timeline[index].*series.value)));
  return {{"style", series.style},
          {"title", series.title},
          {"last", with_commas(timeline.back().*series.value)},
          {"levels", std::move(rules)},
          {"ticks", std::move(ticks)},
          {"line", line}};
}

}  // namespace

Json charts(const Summary& summary) {
  if (summary.timeline.empty()) return nullptr;
  Json figures = Json::array();
  for (const Series& series : kSeries) figures.push_back(chart(summary.timeline, series));
  return {{"charts", std::move(figures)}, {"left", kLeft}, {"right", kRight}, {"bottom", kBottom}};
}

}  // namespace dangle::html
