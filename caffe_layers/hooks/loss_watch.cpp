#include "hooks/loss_watch.hpp"

#include <cmath>
#include <utility>

#include "hooks/checks.hpp"

namespace lsdgf {

// -log(FLT_MIN). GPU layers count no labels, but a mean loss of exactly this tells the same.
constexpr double kCappedLoss = 87.3365;
// A step is saturated if this share of its labels is.
constexpr double kSaturatedShare = 0.1;
// A run that was sound has blown up after so many such steps in a row.
constexpr int kStepsAfterSound = 3;
// Fewer labels than this may all miss the cap by chance, so such a step does not show soundness.
constexpr int kLabelsToShowSound = 16;
// A run may also start saturated, from large inputs, and recover. It goes on while each stretch
// of this many steps has a lower loss than the last, unless every single label stays at the cap.
constexpr int kStepsToImprove = 100, kStepsAllCapped = 10;

static thread_local int64_t labels_counted = 0, labels_saturated = 0;

void LossWatch::CountLabels(int64_t labels, int64_t saturated) {
  labels_counted += labels;
  labels_saturated += saturated;
}

void LossWatch::StartStep() { labels_counted = labels_saturated = 0; }

void LossWatch::Check(double loss, int iteration) {
  const bool all_capped =
      labels_counted ? labels_saturated == labels_counted : std::abs(loss - kCappedLoss) < 1e-3;
  const bool saturated = all_capped || labels_saturated > kSaturatedShare * labels_counted;
  const bool too_few = labels_counted > 0 && labels_counted < kLabelsToShowSound;
  was_sound_ |= !saturated && labels_saturated == 0 && !too_few;
  if (!saturated) streak_ = {};
  streak_.steps += saturated;
  streak_.capped_steps = all_capped ? streak_.capped_steps + 1 : 0;
  streak_.losses += saturated ? loss : 0;

  bool dead = !std::isfinite(loss) || (was_sound_ && streak_.steps >= kStepsAfterSound) ||
              streak_.capped_steps >= kStepsAllCapped;
  if (saturated && streak_.steps % kStepsToImprove == 0) {
    dead |= streak_.losses > 0.99 * streak_.earlier_losses;
    streak_.earlier_losses = std::exchange(streak_.losses, 0);
  }
  LOG_IF(FATAL, dead) << "Training diverged at iteration " << iteration << ": the loss is "
                      << (saturated ? "saturated at " : "") << loss << ". Lower the learning rate.";
}

}  // namespace lsdgf
