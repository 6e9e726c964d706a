// Random scenarios run through CUDA's calls and through uclmem's. uclmem may do better, and never worse.
// UCL_TEST_SEED shifts the scenarios' seeds.
#include "differential/stage.cuh"
#include "override.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <string_view>

class Tally {
public:
  void count_played(bool cuda_works, bool judges_a_wait) {
    const std::lock_guard<std::mutex> lock(mutex_);
    played_++, working_ += cuda_works, waits_judged_ += judges_a_wait;
  }

  void add(const char *difference, const Scenario &s, const std::string &detail = "") {
    constexpr size_t EXAMPLES = 6;
    const std::lock_guard<std::mutex> lock(mutex_);
    if (differences_[difference]++ < EXAMPLES) printf("%s: %s. %s\n", difference, s.describe().c_str(), detail.c_str());
    fflush(stdout);
  }

  bool has_differences() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return !differences_.empty();
  }

  void conclude(bool holds_streams) const {
    printf("%zu scenarios, of which %zu work with CUDA, %zu of them without waiting for a held stream\n", played_,
           working_, waits_judged_);
    for (const auto &[difference, count] : differences_) printf("%zu x %s\n", count, difference.c_str());
    trying("the scenarios above");
    CHECK(differences_.empty());
    CHECK(working_ > played_ / 2 && (!holds_streams || waits_judged_ > played_ / 20));
  }

private:
  std::mutex mutex_;
  size_t played_ = 0, working_ = 0, waits_judged_ = 0;
  std::map<std::string, size_t> differences_;
};

// A short gate can only mistake a slow call for one that waits, so uclmem is judged behind a long one.
constexpr double SHORT_GATE = 0.025;

static void compare(Stage &stage, const Scenario &s, Tally &tally) {
  trying("CUDA's calls, %s", s.describe().c_str());
  const Outcome cuda = stage.play<CudaCalls>(s, SHORT_GATE);
  const bool judges_a_wait = s.holds_a_stream && cuda.works() && !cuda.waited;
  trying("uclmem's calls, %s", s.describe().c_str());
  const Outcome ours = stage.play<UclmemCalls>(s, !judges_a_wait ? SHORT_GATE : tally.has_differences() ? 0.15 : 1);

  tally.count_played(cuda.works(), judges_a_wait);
  if (cuda.works() && !ours.error.empty()) tally.add("refused", s, ours.error);
  if (cuda.works() && !ours.capture_survived) tally.add("ended a capture", s);
  if (judges_a_wait && ours.waited) tally.add("waited", s);
  if (!ours.works() || (cuda.works() && ours.bytes == cuda.bytes)) return;
  const std::vector<char> model = stage.model(s);
  const size_t first = std::mismatch(model.begin(), model.end(), ours.bytes.begin()).first - model.begin();
  if (first < model.size())
    tally.add("wrong bytes", s, "The first is byte " + std::to_string(first) + " of the windows");
}

static uint64_t first_seed() { return getenv("UCL_TEST_SEED") ? strtoull(getenv("UCL_TEST_SEED"), nullptr, 10) : 0; }

static void play(Stage &stage, uint64_t seed, size_t count, bool (*is_wanted)(const Scenario &), Tally &tally) {
  while (count > 0) {
    const Scenario s(seed++);
    if (!stage.can_play(s) || !is_wanted(s)) continue;
    if (s.caller == THIS_THREAD)
      compare(stage, s, tally);
    else
      std::thread([&] { CUDA(cudaSetDevice(0)), compare(stage, s, tally); }).join();
    count--;
  }
}

// Nothing here waits for all streams, so uclmem never has the chance to load its kernels unnoticed.
CHILD(plays_before_any_kernel_is_loaded) {
  CUDA(cudaFree(nullptr));
  Stage stage;
  Tally tally;
  play(
      stage, first_seed(), rounds(300), [](const Scenario &s) { return s.holds_a_stream && s.blocks <= TEMPORARY; },
      tally);
  tally.conclude(true);
}

TEST(a_new_process_is_never_worse) { CHECK(run_child("plays_before_any_kernel_is_loaded", "") == 0); }

TEST(a_running_process_is_never_worse) {
  Stage stage;
  Tally tally;
  OK(ucl_device_sync());
  play(stage, first_seed() + 1'000'000, rounds(1000), [](const Scenario &) { return true; }, tally);
  tally.conclude(true);
}

// What the override must leave as it is, apart from the waits.
static size_t digest(const Outcome &outcome) {
  const std::string_view bytes(outcome.bytes.data(), outcome.works() ? outcome.bytes.size() : 0);
  return std::hash<std::string>()(outcome.error) ^ std::hash<std::string_view>()(bytes) ^ outcome.capture_survived;
}

CHILD(replays_cudas_calls) {
  CUDA(cudaFree(nullptr)), seed_random(first_seed());
  Stage stage;
  Tally tally;
  std::ifstream stock(SharedFile::newest());
  for (size_t seed, expected, works, waited; stock >> seed >> expected >> works >> waited;) {
    const Scenario s(seed);
    const bool judges_a_wait = s.holds_a_stream && works && !waited;
    tally.count_played(works, judges_a_wait);
    // A block is reused from its third request on.
    for (int round = 0; round < (s.blocks > TEMPORARY ? 3 : 1); round++) {
      const Outcome ours = stage.play<CudaCalls>(s, judges_a_wait ? 0.3 : SHORT_GATE);
      if (digest(ours) != expected) tally.add("another outcome", s, ours.error);
      if (judges_a_wait && ours.waited) tally.add("waited", s);
    }
  }
  tally.conclude(true);
}

static bool is_for_the_override(const Scenario &s) {
  return !s.fills && s.src == HEAP && s.dst == CUDA_MALLOC && s.shape.rows == 1 && s.shape.row_bytes >= MIB &&
         s.capturer == NOBODY;
}

TEST(the_override_changes_no_outcome) {
  seed_random(first_seed());
  Stage stage;
  const SharedFile file;
  std::ofstream stock(SharedFile::newest());
  // Few scenarios have a copy that the override takes, so it goes on to find some.
  for (size_t round = 0, count = rounds(300), uploads = 0; round < count || uploads < 10; round++) {
    const Scenario s(first_seed() + 9'000'000 + round);
    if (!stage.can_play(s) || (round >= count && !is_for_the_override(s))) continue;
    uploads += is_for_the_override(s);
    const Outcome cuda = stage.play<CudaCalls>(s, SHORT_GATE);
    stock << s.seed << ' ' << digest(cuda) << ' ' << cuda.works() << ' ' << cuda.waited << std::endl;
  }
  EXPECT(run_child("replays_cudas_calls", UNDER_OVERRIDE) == 0) || fputs(child_output(), stdout);
  CHECK(calls_taken("device alloc") > 0 && calls_taken("pageable upload") > 0);
}

// A gate, the legacy stream, and a capture that is global or on a blocking stream would involve the other threads.
static bool keeps_to_itself(const Scenario &s) {
  if (s.capturer != NOBODY && s.mode == cudaStreamCaptureModeGlobal) return false;
  return !s.holds_a_stream && s.stream >= (s.capturer == CALLER ? NON_BLOCKING : PER_THREAD);
}

TEST(threads_at_once_are_never_worse) {
  Stage stages[4];
  Tally tally;
  std::vector<std::thread> threads;
  for (size_t i = 0; i < COUNT(stages); i++)
    threads.emplace_back([&, i] {
      CUDA(cudaSetDevice(0));
      play(stages[i], first_seed() + (2 + i) * 1'000'000, rounds(100), keeps_to_itself, tally);
    });
  for (std::thread &thread : threads) thread.join();
  tally.conclude(false);
}
