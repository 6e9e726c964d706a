// One copy or fill, with who makes it, on which stream, and what else goes on. It depends only on its seed.
#pragma once
#include "calls.cuh"
#include "memory_kinds.cuh"

#include <sstream>

enum Caller { THIS_THREAD, NEW_THREAD, THREAD_WITHOUT_CONTEXT, CALLERS };
enum StreamChoice { BLOCKING_CALL, LEGACY, PER_THREAD, NON_BLOCKING, STREAM_CHOICES };
enum Capturer { NOBODY, CALLER, OTHER_THREAD, CAPTURERS };
// A temporary is a stream-ordered block that the data passes through. Plain blocks are allocated or freed beside it.
enum Blocks { NO_BLOCKS, TEMPORARY, ALLOCATES, FREES, BLOCK_CHOICES };

template <class Enum> Enum any_below(Enum limit) { return Enum(random_below(limit)); }

struct Scenario {
  uint64_t seed;
  Caller caller;
  StreamChoice stream;
  Capturer capturer;
  cudaStreamCaptureMode mode;
  // Whether an unrelated stream stands at a gate.
  bool holds_a_stream;
  bool fills, syncs;
  char fill_value;
  Kind dst, src;
  Box shape;
  size_t dst_offset, src_offset;
  Blocks blocks;
  bool are_pinned;
  size_t block_count, block_bytes;

  explicit Scenario(uint64_t number) : seed(number) {
    seed_random(seed), seed_random(random_bits());
    capturer = any_below(CAPTURERS), mode = CAPTURE_MODES[random_below(3)];
    const bool captures = capturer == CALLER;
    caller = any_below(captures ? THREAD_WITHOUT_CONTEXT : CALLERS);
    stream = captures ? StreamChoice(PER_THREAD + random_below(2)) : any_below(STREAM_CHOICES);
    holds_a_stream = random_below(3) == 0;
    // Only a sync shows that work has been queued behind the gate.
    syncs = !captures && (holds_a_stream || random_below(2));
    fills = random_below(4) == 0, fill_value = random_below(2) ? char(random_bits()) : 0;
    do dst = random_kind();
    while (fills && is_pageable(dst));
    src = random_kind();
    choose_shape(), choose_blocks();
  }

  std::string describe() const {
    static const char *const callers[] = {"this thread", "a new thread", "a thread without a context"},
                             *const streams[] = {"blocking", "legacy stream", "per-thread stream",
                                                 "non-blocking stream"};
    std::ostringstream text;
    text << "seed " << seed << ": " << (shape.is_batch ? "a batch of " : "") << shape.slices << " x " << shape.rows
         << " x " << shape.row_bytes << " B of " << name_of(dst) << " +" << dst_offset << " from ";
    fills ? text << "bytes of " << int(fill_value) : text << name_of(src) << " +" << src_offset;
    text << ", " << callers[caller] << ", " << streams[stream];
    if (capturer) text << (capturer == CALLER ? ", in a " : ", beside a ") << name_of(mode) << " capture";
    if (holds_a_stream) text << ", beside a held stream";
    if (blocks == TEMPORARY) text << ", through a temporary of " << block_bytes << " B";
    if (blocks > TEMPORARY)
      text << (blocks == FREES ? ", frees " : ", allocates ") << block_count << " x " << block_bytes
           << (are_pinned ? " B pinned" : " B");
    return text << (syncs ? ", syncs" : ""), text.str();
  }

private:
  // CUDA's own copies may touch a host mapping from the host, so each one here gives it access.
  Kind random_kind() const {
    const Kind kind = any_below(KINDS);
    if (kind == MAPPED_ON_HOST_FOR_DEVICE) return UCL_DEVICE;
    return kind == CAPTURED_ALLOCATION && capturer != CALLER ? GRAPH_ALLOCATION : kind;
  }

  static size_t random_offset(size_t reach) {
    const size_t alignment = random_below(2) ? 1 : 256, room = OPERAND_BYTES - reach;
    const size_t across_the_middle = OPERAND_BYTES / 2 - random_below(std::min(reach, OPERAND_BYTES / 2));
    const size_t offsets[] = {0, room, std::min(room, across_the_middle), random_below(room + 1)};
    return offsets[random_below(COUNT(offsets))] / alignment * alignment;
  }

  void choose_shape() {
    const bool is_linear = random_below(2);
    shape.row_bytes = random_size(is_linear ? OPERAND_BYTES : 8 * KIB);
    for (size_t *pitch : {&shape.dst_pitch, &shape.src_pitch})
      *pitch = shape.row_bytes + (random_below(3) ? random_size(300) : 0);
    const size_t most_rows = OPERAND_BYTES / std::max(shape.dst_pitch, shape.src_pitch);
    shape.rows = is_linear ? 1 : random_size(std::min<size_t>(most_rows, 4096));
    if (!fills && !is_linear && random_below(2)) choose_batch_or_slices(most_rows);
    dst_offset = random_offset(shape.reach(shape.dst_pitch)), src_offset = random_offset(shape.reach(shape.src_pitch));
  }

  // CUDA takes no batch on the legacy stream, or into a graph.
  void choose_batch_or_slices(size_t most_rows) {
    shape.is_batch = CUDA_HAS_BATCHES && stream >= PER_THREAD && capturer != CALLER && random_below(2);
    if (shape.is_batch) {
      shape.rows = std::min<size_t>(shape.rows, 200);
    } else {
      shape.rows = (shape.rows + 1) / 2, shape.slice_rows = shape.rows + random_below(3);
      shape.slices = std::min(1 + random_size(40), most_rows / shape.slice_rows);
    }
  }

  // Now and then there are enough of them, or one is large enough, for a pool to give memory back.
  void choose_blocks() {
    blocks = random_below(3) ? any_below(BLOCK_CHOICES) : NO_BLOCKS;
    are_pinned = random_below(3) == 0;
    block_count = random_below(4) ? 1 : 70;
    block_bytes = random_size(block_count > 1 ? 64 * KIB : 8 * MIB);
    if (blocks == TEMPORARY) block_bytes += shape.reach(shape.dst_pitch);
    if (block_count == 1 && !are_pinned && random_below(8) == 0) block_bytes = 600 * MIB;
  }
};
