#include "sw/ir/estimate.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "sc_models/numerics/splitmix.h"
#include "sc_models/numerics/vector_lanes.h"

namespace systole {
namespace {

constexpr size_t kSamples = std::tuple_size_v<Samples>;
/// A number below this hides a place from a softmax, and says nothing of a tensor's size.
constexpr float kHiding = -9999;
/// How far a tensor's largest element lies beyond that of its samples.
constexpr double kTail = 1.5;
/// The share of a computed tensor's deviation that its neighbours are taken to have in common.
constexpr double kCommon = 0.5;

using Arguments = std::array<const ValueEstimate*, 4>;

Samples each_sample(const auto& number_at) {
  Samples samples;
  for (size_t i = 0; i < kSamples; ++i) samples[i] = static_cast<float>(number_at(i));
  return samples;
}

/// The same numbers for every key, in orders that have nothing to do with each other.
Samples shuffled(const Samples& samples, uint64_t key) {
  const uint64_t word = random_word(key, 0);
  return each_sample(
      [&](size_t i) { return samples[((i ^ word >> 8) * (word >> 16 | 1) + word) % kSamples]; });
}

/// Evenly spread from 0 to 1, in no order.
const Samples even_shares = [] {
  Samples shares = each_sample([](size_t i) { return (static_cast<double>(i) + 0.5) / kSamples; });
  for (size_t i = 1; i < kSamples; ++i) std::swap(shares[i], shares[random_word(1, i) % (i + 1)]);
  return shares;
}();

/// Normally spread, with an RMS of 1: the quantiles of Tukey's lambda distribution at 0.14.
const Samples normal_samples = [] {
  const ValueEstimate near{each_sample([](size_t i) {
    return std::pow(double{even_shares[i]}, 0.14) - std::pow(1.0 - even_shares[i], 0.14);
  })};
  return each_sample([&, rms = near.rms()](size_t i) { return near.samples[i] / rms; });
}();

bool is_ordinary(float sample) { return sample > kHiding && std::isfinite(sample); }

double average(const Samples& samples, const auto& term) {
  double sum = 0;
  double count = 0;
  for (const float sample : samples) {
    if (!is_ordinary(sample)) continue;
    sum += term(double{sample});
    ++count;
  }
  return sum / std::max(count, 1.0);
}

double deviation_of(const ValueEstimate& x) {
  const double mean = x.mean();
  return std::sqrt(average(x.samples, [=](double a) { return (a - mean) * (a - mean); }));
}

/// A mask keeps its hiding numbers. Among scores, they may saturate once they are low enough.
double range_of(const Samples& samples) {
  double ordinary = 0;
  double hiding = 0;
  for (const float sample : samples) {
    if (is_ordinary(sample)) ordinary = std::max<double>(ordinary, std::abs(sample));
    if (sample <= kHiding) hiding = std::max<double>(hiding, -sample);
  }
  if (hiding == 0) return ordinary * kTail;
  return ordinary == 0 ? hiding : std::max(ordinary * kTail, 16.0);
}

ValueEstimate estimate_of(const Tensor& tensor, TensorId id) {
  ValueEstimate estimate{.is_noise = true, .elements = tensor.elements()};
  if (std::holds_alternative<std::monostate>(tensor.values) || estimate.elements == 0) return {};
  if (tensor.origin == Origin::input && tensor.kind == Kind::real) estimate.degree = 1;
  if (const auto* filled = std::get_if<Filled>(&tensor.values)) {
    estimate.samples.fill(static_cast<float>(filled->value));
    estimate.range = std::abs(filled->value);
    return estimate;
  }
  const Samples shares = shuffled(even_shares, id);
  if (const auto* seeded = std::get_if<Seeded>(&tensor.values)) {
    estimate.samples = each_sample([&](size_t i) {
      const double number = seeded->mean + seeded->spread * (2 * shares[i] - 1);
      return seeded->is_whole ? std::floor(number) : number;
    });
    estimate.range = std::abs(seeded->mean) + seeded->spread;
    return estimate;
  }
  estimate.samples = each_sample([&](size_t i) {
    // Not evenly, which might meet one column alone.
    const uint64_t place = random_word(id, i) % estimate.elements;
    double number = 0;
    read_values(tensor.values, place, {&number, 1});
    return number;
  });
  estimate.range = range_of(estimate.samples);
  return estimate;
}

Samples element_results(Function function, const Arguments& x) {
  static_assert(kSamples % kSpareLanes == 0);
  Samples results;
  apply_function(function, {x[0]->samples.data(), x[1]->samples.data(), x[2]->samples.data()},
                 kSamples, results.data());
  return results;
}

/// For rows of `length` elements.
Samples row_results(Function function, const Arguments& x, double length) {
  const Samples& a = x[0]->samples;
  const double mean = x[0]->mean();
  const auto apart = [&](size_t i, size_t step) { return a[(i + 17 * step) % kSamples]; };
  switch (function) {
    case Function::softmax: {
      const float top = *std::ranges::max_element(a);
      const ValueEstimate below{
          each_sample([&](size_t i) { return std::max(-80.0F, a[i] - top); })};
      const ValueEstimate powers{element_results(Function::exp, {&below, &below, &below})};
      const double sum = powers.mean() * length;
      return each_sample([&](size_t i) { return std::min(1.0, powers.samples[i] / sum); });
    }
    case Function::log_softmax:
      return each_sample([&, shift = mean + std::log(length) + deviation_of(*x[0])](size_t i) {
        return a[i] - shift;
      });
    case Function::layer_norm:
    case Function::rms_norm: {
      const double centre = function == Function::layer_norm ? mean : 0;
      const double size = function == Function::layer_norm ? deviation_of(*x[0]) : x[0]->rms();
      const double root = std::sqrt(size * size + x[3]->mean());
      return each_sample(
          [&](size_t i) { return (a[i] - centre) / root * x[1]->samples[i] + x[2]->samples[i]; });
    }
    case Function::cumulative_sum:
    case Function::sum:
      return each_sample([&](size_t i) {
        const double terms =
            function == Function::sum ? length : std::ceil(length * even_shares[i]);
        return terms * mean + std::sqrt(terms) * (apart(i, 1) - mean);
      });
    case Function::mean: {
      const double kept = std::max(1 / std::sqrt(length), x[0]->is_noise ? 0 : kCommon);
      return each_sample([&](size_t i) { return mean + kept * (apart(i, 1) - mean); });
    }
    case Function::largest:
      return each_sample([&](size_t i) { return std::max({a[i], apart(i, 1), apart(i, 2)}); });
    case Function::smallest:
      return each_sample([&](size_t i) { return std::min({a[i], apart(i, 1), apart(i, 2)}); });
    case Function::rank:
    case Function::place_of_largest:
      return each_sample([&](size_t i) { return std::floor(length * even_shares[i]); });
    default:
      return a;
  }
}

double degree_after(Function function, const Arguments& x) {
  // Near 0 a gate such as the sigmoid still grows, so SiLU grows faster than its argument.
  constexpr double kGate = 0.2;
  const double a = x[0]->degree;
  const double b = x[1]->degree;
  using enum Function;
  switch (function) {
    case multiply:
      return a + b;
    case divide:
      return a - b;
    case sqrt:
      return a / 2;
    case power:
      return a * x[1]->mean();
    case select:
      return std::max(b, x[2]->degree);
    case minimum:
      return std::max(std::min(a, b), std::max(a, b) * kGate);
    case tanh:
    case erf:
    case sigmoid:
      return a * kGate;
    case silu:
    case gelu:
    case gelu_tanh:
      return a * (1 + kGate);
    case softmax:
    case layer_norm:
    case rms_norm:
      return 0;
    default:
      return std::max(a, b);
  }
}

ValueEstimate applied(Function function, const Arguments& x, double row_length) {
  if (function == Function::copy) return *x[0];
  ValueEstimate result{works_on_rows(function) ? row_results(function, x, row_length)
                                               : element_results(function, x)};
  result.degree = std::clamp(degree_after(function, x), -8.0, 8.0);
  result.is_noise = std::ranges::all_of(x, &ValueEstimate::is_noise);
  result.range = range_of(result.samples);
  if (function == Function::softmax) result.range = std::min(1.0, 16 / row_length);
  if (function == Function::largest || function == Function::smallest) result.range = x[0]->range;
  return result;
}

/// About how many of a filter's taps meet no padding.
double taps_inside(const ConvAxis& axis) {
  const auto input = static_cast<double>(axis.input);
  const double share = input / (input + static_cast<double>(axis.pad_before + axis.pad_after) / 3);
  return std::min(share * static_cast<double>(axis.filter),
                  static_cast<double>(ceil_div(axis.input, axis.dilation)));
}

double terms_of(const Node& node) {
  // Of four weights that are evenly spread, the two largest have this share of the squares.
  const double share = node.label.is_sparse ? 0.8 : 1;
  const auto* convolution = std::get_if<op::Convolution>(&node.op);
  if (convolution == nullptr) return share * static_cast<double>(node.inputs[0].shape.back());
  const ConvShape& shape = convolution->shape;
  const uint64_t channels = shape.channels / shape.groups;
  return share * taps_inside(shape.height) * taps_inside(shape.width) *
         static_cast<double>(channels);
}

/// The mean, unless it may be an accident of sampling.
double clear_mean(const ValueEstimate& x) {
  const double mean = x.mean();
  return std::abs(mean) > x.rms() / 4 ? mean : 0;
}

}  // namespace

double ValueEstimate::mean() const { return average(samples, std::identity()); }

double ValueEstimate::rms() const {
  return std::sqrt(average(samples, [](double a) { return a * a; }));
}

Estimator::Estimator(const Graph& graph) {
  estimates_.reserve(graph.tensors.size());
  for (const Tensor& tensor : graph.tensors)
    estimates_.push_back(estimate_of(tensor, estimates_.size()));
}

void Estimator::run(const Node& node) {
  if (const auto* expression = std::get_if<op::Expression>(&node.op)) {
    write(node.output, of_expression(node, *expression));
  } else if (const auto* pool = std::get_if<op::Pool>(&node.op)) {
    double taps = 1;
    for (const ConvAxis& window : pool->windows) taps *= static_cast<double>(window.filter);
    const ValueEstimate x = read(node.inputs[0]);
    write(node.output, applied(pool->reduction, {&x, &x, &x, &x}, taps));
  } else if (attention_of(node) != nullptr) {
    write(node.output, of_attention(node));
  } else {
    write(node.output, finish_of(node) != nullptr ? of_sums(node) : read(node.inputs[0]));
  }
}

double Estimator::rms_of_sums(const Node& node) const {
  const ValueEstimate& a = estimates_[node.inputs[0].tensor];
  const ValueEstimate& b = estimates_[node.inputs[1].tensor];
  const double terms = terms_of(node);
  // Against one operand's mean, what the other's elements have in common does not cancel.
  const auto common = [](const ValueEstimate& x) {
    return x.is_noise ? 0 : kCommon * deviation_of(x);
  };
  const double mean_a = clear_mean(a);
  const double mean_b = clear_mean(b);
  const double in_step = std::hypot(mean_a * mean_b, mean_a * common(b), mean_b * common(a));
  const double rms = std::hypot(std::sqrt(terms) * a.rms() * b.rms(), (terms - 1) * in_step);
  // Where an excess would feed on itself, err on the high side, so that weights are made smaller.
  return rms * std::max({1.0, a.degree, b.degree}) * std::abs(finish_of(node)->scale);
}

void Estimator::scale(TensorId tensor, double factor) {
  for (float& sample : estimates_[tensor].samples) sample *= static_cast<float>(factor);
  estimates_[tensor].range *= factor;
}

/// Views that reach different elements at one place get samples that differ too.
ValueEstimate Estimator::read(const View& view) const {
  ValueEstimate estimate = estimates_[view.tensor];
  uint64_t key = view.offset;
  if (view.is_broadcast()) {
    for (const Axis& axis : view.axes) key = random_word(key, axis.stride);
  }
  if (key != 0) estimate.samples = shuffled(estimate.samples, key);
  return estimate;
}

ValueEstimate Estimator::of_expression(const Node& node, const op::Expression& expression) const {
  std::vector<ValueEstimate> values;
  values.reserve(node.inputs.size() + expression.code.size());
  for (const View& input : node.inputs) values.push_back(read(input));
  const uint64_t length = elements_in(std::span(node.inputs[0].shape).last(expression.row_rank));
  for (const auto& [function, sources] : expression.code) {
    Arguments arguments;
    for (size_t i = 0; i < arguments.size(); ++i) {
      const size_t source = sources[std::min(i, info(function).arguments - 1)];
      arguments[i] =
          &values[source < kFirstResult ? source : source - kFirstResult + node.inputs.size()];
    }
    values.push_back(applied(function, arguments, static_cast<double>(length)));
  }
  return values.back();
}

ValueEstimate Estimator::of_sums(const Node& node) const {
  const op::Finish& finish = *finish_of(node);
  const ValueEstimate& a = estimates_[node.inputs[0].tensor];
  const ValueEstimate& b = estimates_[node.inputs[1].tensor];
  double rms = rms_of_sums(node);
  if (finish.third != op::Finish::Third::none)
    rms = std::hypot(rms, estimates_[node.inputs[2].tensor].rms() * finish.scale);
  const Samples sums =
      shuffled(normal_samples, random_word(node.output.tensor, node.output.offset));
  const double lowest = finish.relu ? 0 : -HUGE_VAL;
  return {.samples = each_sample(
              [&](size_t i) { return std::min(std::max(sums[i] * rms, lowest), finish.ceiling); }),
          .range = finish.relu ? std::min(4 * rms, finish.ceiling) : 4 * rms,
          .degree = std::min(a.degree, 1.0) + std::min(b.degree, 1.0)};
}

/// A mean of values, which keeps their range, since a query may see only one.
ValueEstimate Estimator::of_attention(const Node& node) const {
  const ValueEstimate values = read(node.inputs[2]);
  const AttentionShape shape = attention_shape_of(node);
  // Shares are uneven: it is as if about a third of the keys had them all.
  const uint64_t terms = 1 + shape.visible_pairs() / shape.queries / 3;
  ValueEstimate means =
      applied(Function::mean, {&values, &values, &values, &values}, static_cast<double>(terms));
  means.range = values.range;
  means.is_noise = false;
  return means;
}

/// Each part of a tensor gets its share of the samples.
void Estimator::write(const View& view, const ValueEstimate& part) {
  ValueEstimate& whole = estimates_[view.tensor];
  const uint64_t elements = saturating_sum({whole.elements, view.elements()});
  if (whole.elements == 0) {
    whole = part;
  } else {
    const uint64_t count = std::max<uint64_t>(scaled(kSamples, view.elements(), elements), 1);
    const uint64_t first = random_word(elements, 0) % kSamples;
    for (uint64_t i = first; i < first + count; ++i)
      whole.samples[i % kSamples] = part.samples[i % kSamples];
    whole.range = std::max(whole.range, part.range);
    whole.degree = std::max(whole.degree, part.degree);
    if (view.elements() * 2 >= whole.elements) whole.is_noise &= part.is_noise;
  }
  whole.elements = elements;
}

}  // namespace systole
