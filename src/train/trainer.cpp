#include "mpnet/trainer.h"

#include <atomic>
#include <cmath>

#include "base/integers.h"
#include "base/random.h"
#include "model/saving.h"
#include "train/batches.h"
#include "train/head_start.h"
#include "train/history.h"
#include "train/learner.h"
#include "train/optimizer.h"
#include "train/options.h"
#include "train/output_folder.h"
#include "train/recipe.h"
#include "train/remarks.h"
#include "train/run_settings.h"

namespace mpnet {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::minutes kSavingInterval{5};
constexpr std::size_t kMostFitted = 20'000;

// The seed's parts.
enum Stream : std::uint64_t { kOrder, kDropout, kMasks };

// By the first metric. On a tie the later model wins, since it has learnt for longer.
bool is_as_good(const Evaluation& now, const Evaluation& best) {
  const auto merit = [](const Evaluation& evaluation) {
    const auto& [name, value] = evaluation.metrics.at(0);
    return std::isnan(value) ? -HUGE_VAL : name == "loss" ? -value : value;
  };
  return merit(now) >= merit(best);
}

}  // namespace

class Trainer::Run {
 public:
  Run(Task task, TrainingData data, std::filesystem::path folder, TrainOptions options)
      : path_(std::move(folder)),
        options_(std::move(options)),
        engine_(engine_settings(), Use::training),
        syllabus_(task, std::move(data), path_, options_, engine_.pool()),
        batches_(set_, choose_batch_size(set_, options_),
                 options_.shuffle ? std::optional(key(kOrder)) : std::nullopt),
        recipe_(Recipe::choose(task, start_, set_, batches_.steps_an_epoch(), options_)),
        remarks_(remarks_on(task, syllabus_.train, start_, set_, batches_, recipe_, options_)),
        learner_(start_, options_, engine_),
        optimizer_(learner_.store(), engine_) {
    initialize_head(learner_, start_, set_);
    if (task == Task::pretrain && start_.new_encoder) favour_neighbours(learner_.store());
    state_.settings = describe_run(syllabus_, recipe_, batches_.size(), options_);
    syllabus_.train = Examples();
  }

  TrainedModel train(const TrainingCallbacks& callbacks) {
    if (std::exchange(started_, true))
      fail<InputError>("this trainer has run; make another to carry on or to train again");
    OutputFolder folder(path_, options_.overwrite, options_.restart);
    if (const std::optional<RunState>& saved = folder.saved()) resume(*saved, folder);
    History history(path_, state_.log_size, recipe_.steps);
    const Session session{callbacks, folder, history};
    report_plan(callbacks);
    syllabus_.prepare(folder, callbacks);
    TrainedModel kept;
    try {
      run_to_the_end(session);
      kept = state_.best.value_or(current_model());
      kept.comparison = syllabus_.compare_with_teacher(folder.model_at(kept.step), kept.evaluation);
    } catch (const NumericError& error) {
      stop_diverged(session, error);
    } catch (...) {
      if (!updating_) save(session);
      throw;
    }
    history.draw();
    folder.publish(kept.step);
    return kept;
  }

  std::map<std::string, Matrix> gradients() const {
    std::map<std::string, Matrix> result;
    for (const auto& [name, parameter] : learner_.store().all()) {
      if (!parameter.has_gradient()) continue;
      const Tensor& gradient = parameter.gradient;
      Matrix& copy = result[saved_name(start_.checkpoint.config, start_.head, name)] =
          Matrix(gradient.rows(), gradient.columns());
      for (std::size_t r = 0; r < gradient.rows(); ++r) {
        std::ranges::fill(copy.row(r), 0.F);
        if (parameter.has_gradient(r)) gradient.copy_row(r, copy.row(r).data());
      }
    }
    return result;
  }

 private:
  struct Session {
    const TrainingCallbacks& callbacks;
    OutputFolder& folder;
    History& history;
  };

  // An update is never interrupted, so that the state can always be saved.
  Settings engine_settings() const {
    Settings settings = options_.settings;
    settings.check_interrupt = [this] {
      if (!updating_ && options_.settings.check_interrupt) options_.settings.check_interrupt();
    };
    return settings;
  }

  std::uint64_t key(Stream stream) const { return subkey(options_.seed, stream); }
  std::size_t epoch_of(std::size_t step) const {
    return divide_up(step, batches_.steps_an_epoch());
  }
  TrainedModel current_model() const { return {state_.step, epoch_of(state_.step)}; }

  void resume(const RunState& saved, const OutputFolder& folder) {
    require_same_run(saved, state_.settings, path_);
    learner_.store().restore(folder.saved_tensors());
    const std::map<std::string, std::string> settings = std::move(state_.settings);
    state_ = saved;
    state_.settings = settings;
    state_.diverged = false;
  }

  void report_plan(const TrainingCallbacks& callbacks) const {
    if (!callbacks.on_note) return;
    std::ranges::for_each(remarks_, callbacks.on_note);
    if (state_.step > 0) callbacks.on_note(fmt::format("carrying on after step {}", state_.step));
  }

  // Scoring a frozen encoder's head takes far longer than training it, so that is done once.
  void run_to_the_end(const Session& session) {
    if (options_.freeze_encoder)
      learner_.compute_features(set_.samples, session.callbacks.on_progress);
    if (recipe_.head_first && state_.step == 0) {
      fit_head_first(learner_.store(), start_, set_,
                     std::min(kMostFitted, recipe_.steps * batches_.size()), options_, engine_,
                     session.callbacks.on_progress);
    }
    if (state_.step == 0) start_at_teachers_mean(learner_.store(), start_, set_);
    saved_at_ = Clock::now();
    while (true) {
      const bool last = state_.step == recipe_.steps;
      const bool epoch_ended = state_.step % batches_.steps_an_epoch() == 0;
      if (!syllabus_.eval.empty() && state_.evaluated_step < state_.step &&
          (last || (epoch_ended && !options_.freeze_encoder))) {
        evaluate_model(session);
      }
      if (last) break;
      take_step(session);
    }
    if (!syllabus_.eval.empty()) return;
    if (!learner_.gives_finite(set_.at(0)))
      fail<NumericError>("after the last step, the model's results are not finite");
    learner_.save(session.folder.model_at(state_.step), set_);
  }

  void take_step(const Session& session) {
    const Clock::time_point started = Clock::now();
    const std::size_t step = state_.step;
    TrainingStep report{step + 1, recipe_.steps, epoch_of(step + 1), epoch_of(recipe_.steps)};
    std::vector<Sample> batch;
    for (const std::size_t index : batches_.at(step)) {
      batch.push_back(syllabus_.draw(index, subkey(subkey(key(kMasks), step), index)));
      report.tokens += batch.back().tokens() - 2 * batch.back().predicted.size();
    }
    report.loss = learner_.compute_gradients(batch, set_.loss, subkey(key(kDropout), step));
    report.gradient_norm = optimizer_.gradient_norm();
    if (!std::isfinite(report.loss + report.gradient_norm))
      fail<NumericError>("the loss of step {}, or its gradient, is not finite", report.step);

    // Only now is it known that the last update did no harm.
    if (options_.save_every ? step % *options_.save_every == 0
                            : Clock::now() - saved_at_ > kSavingInterval) {
      save(session);
    }

    const Update update = recipe_.update_at(step, report.gradient_norm, options_);
    updating_ = true;
    optimizer_.update(update);
    ++state_.step;
    updating_ = false;

    report.learning_rate = options_.freeze_encoder ? update.head_rate : update.encoder_rate;
    report.seconds = std::chrono::duration<double>(Clock::now() - started).count();
    session.history.add(report);
    if (session.callbacks.on_step) session.callbacks.on_step(report);
  }

  void evaluate_model(const Session& session) {
    const std::filesystem::path folder = session.folder.model_at(state_.step);
    learner_.save(folder, set_);
    TrainedModel model = current_model();
    const Evaluation& evaluation =
        model.evaluation.emplace(syllabus_.evaluate(folder, session.callbacks.on_progress));
    if (!state_.best || is_as_good(evaluation, state_.best->evaluation.value_or(evaluation)))
      state_.best = model;
    state_.evaluated_step = state_.step;
    session.folder.sweep(state_.best.value_or(model).step);
    session.history.add(model, evaluation);
    if (session.callbacks.on_evaluation) session.callbacks.on_evaluation(model);
  }

  void save(const Session& session) {
    if (state_.step == 0) return;
    state_.log_size = session.history.size();
    session.folder.save(state_, learner_.store().state());
    saved_at_ = Clock::now();
    session.history.draw();
  }

  [[noreturn]] void stop_diverged(const Session& session, const NumericError& error) const {
    session.folder.mark_diverged();
    if (state_.step > 0) session.history.draw();
    const std::optional<RunState>& saved = session.folder.saved();
    fail<NumericError>(
        "{}; try a lower --learning-rate{}", error.what(),
        saved ? fmt::format(", which will carry on from the state saved after step {}", saved->step)
              : "");
  }

  const std::filesystem::path path_;
  const TrainOptions options_;
  std::atomic<bool> updating_ = false;
  const Engine engine_;
  Syllabus syllabus_;
  const StartingPoint& start_ = syllabus_.start;
  TrainingSet& set_ = syllabus_.set;
  Batches batches_;
  const Recipe recipe_;
  const std::vector<std::string> remarks_;
  Learner learner_;
  Optimizer optimizer_;

  RunState state_;
  bool started_ = false;
  Clock::time_point saved_at_;
};

Trainer::Trainer(Task task, TrainingData data, const std::filesystem::path& folder,
                 TrainOptions options) {
  check_options(task, options);
  OutputFolder::check(folder, options.overwrite);
  run_ = std::make_unique<Run>(task, std::move(data), std::filesystem::absolute(folder),
                               std::move(options));
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

TrainedModel Trainer::train(const TrainingCallbacks& callbacks) { return run_->train(callbacks); }
std::map<std::string, Matrix> Trainer::gradients() const { return run_->gradients(); }

}  // namespace mpnet
