// Plays a scenario through one set of calls, and records all that a program could notice.
#pragma once
#include "scenario.cuh"

#include <optional>

struct Outcome {
  // Of the first call that failed.
  std::string error;
  bool capture_survived = true, waited = false;
  // Both operands' windows, one after the other.
  std::vector<char> bytes;

  bool works() const { return error.empty() && capture_survived; }
};

// The memory and streams of one thread's scenarios.
class Stage {
public:
  Stage() : noise_(2 * OPERAND_BYTES) { random_bytes(noise_.data(), noise_.size()); }

  bool can_play(const Scenario &s) const { return dst_.has(s.dst) && src_.has(s.src); }

  template <class Calls> Outcome play(const Scenario &s, double gate_seconds) {
    const cudaStream_t streams[] = {nullptr, cudaStreamLegacy, cudaStreamPerThread, non_blocking_};
    const Calls calls = {streams[s.stream], s.stream == BLOCKING_CALL};
    std::vector<void *> blocks(s.blocks > TEMPORARY ? s.block_count : 0);
    if (s.blocks == FREES)
      for (void *&block : blocks) CHECK(calls.allocate(&block, s.block_bytes, s.are_pinned) == 0);
    dst_.choose(s.dst, s.dst_offset, s.shape.reach(s.shape.dst_pitch));
    src_.choose(s.src, s.src_offset, s.shape.reach(s.shape.src_pitch));
    store_contents(s);

    Outcome outcome;
    std::optional<Gate> gate;
    std::optional<OtherThreadsCapture> beside;
    std::optional<Capture> own;
    if (s.holds_a_stream) gate.emplace(held_, gate_seconds);
    if (s.capturer == OTHER_THREAD) beside.emplace(capturing_, s.mode);
    if (s.capturer == CALLER) own.emplace(calls.stream, s.mode), dst_.enter(calls.stream), src_.enter(calls.stream);
    if (s.caller == THREAD_WITHOUT_CONTEXT) DRIVER(cuCtxSetCurrent, nullptr);
    outcome.error = make_calls(s, calls, blocks);
    outcome.waited = gate && gate->opens_too_late();
    if (own) dst_.leave(calls.stream), src_.leave(calls.stream), outcome.capture_survived = own->end();
    if (beside) outcome.capture_survived = beside->end();
    cudaGetLastError();
    CUDA(cudaSetDevice(0));

    // Storing them again undoes whatever ran at once, rather than being captured.
    if (own && outcome.works()) store_contents(s), own->run();
    CUDA(cudaStreamSynchronize(calls.stream)), CUDA(cudaStreamSynchronize(held_));
    outcome.bytes = dst_.load();
    const std::vector<char> source = src_.load();
    outcome.bytes.insert(outcome.bytes.end(), source.begin(), source.end());
    // A free that failed above may or may not have taken effect.
    for (void *block : blocks)
      if (block) calls.free(block, s.are_pinned), cudaGetLastError();
    return outcome;
  }

  // What the scenario that was played last should have left.
  std::vector<char> model(const Scenario &s) const {
    std::vector<char> bytes(dst_contents(s), dst_contents(s) + dst_.window_bytes());
    for (size_t slice = 0; slice < s.shape.slices; slice++)
      for (size_t row = slice * s.shape.slice_rows; row < slice * s.shape.slice_rows + s.shape.rows; row++)
        for (size_t i = 0; i < s.shape.row_bytes; i++)
          bytes[dst_.lead() + row * s.shape.dst_pitch + i] =
              s.fills ? s.fill_value : src_contents(s)[src_.lead() + row * s.shape.src_pitch + i];
    bytes.insert(bytes.end(), src_contents(s), src_contents(s) + src_.window_bytes());
    return bytes;
  }

private:
  const char *dst_contents(const Scenario &s) const { return &noise_[s.seed * 7919 % MIB]; }
  const char *src_contents(const Scenario &s) const { return dst_contents(s) + 2 * MIB + 1; }
  void store_contents(const Scenario &s) { dst_.store(dst_contents(s)), src_.store(src_contents(s)); }

  // Blocks that have been freed, or could not be allocated, are NULL afterwards.
  template <class Calls> std::string make_calls(const Scenario &s, const Calls &calls, std::vector<void *> &blocks) {
    std::string first_error;
    const auto succeeds = [&](int error) {
      if (error && first_error.empty()) first_error = Calls::explain(error);
      return !error;
    };
    const auto write = [&](void *dst) {
      succeeds(s.fills ? calls.fill(dst, s.fill_value, s.shape) : calls.copy(dst, src_.data(), s.shape));
    };
    void *temporary;
    if (s.blocks != TEMPORARY) {
      write(dst_.data());
    } else if (succeeds(calls.allocate_on_stream(&temporary, s.block_bytes))) {
      write(temporary);
      Box onward = s.shape;
      onward.src_pitch = onward.dst_pitch;
      succeeds(calls.copy(dst_.data(), temporary, onward));
      succeeds(calls.free_on_stream(temporary));
    }
    for (void *&block : blocks)
      if (s.blocks == FREES ? succeeds(calls.free(block, s.are_pinned))
                            : !succeeds(calls.allocate(&block, s.block_bytes, s.are_pinned)))
        block = nullptr;
    if (s.syncs) succeeds(calls.sync());
    return first_error;
  }

  Operand dst_, src_;
  cudaStream_t non_blocking_ = new_stream(), held_ = new_stream(), capturing_ = new_stream();
  std::vector<char> noise_;
};
