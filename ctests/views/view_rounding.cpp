// Conversions round once, and in one way whatever floating-point mode the caller is in.
//
// The expected bits come from counting: the tie above code c gives the even one of c and c + 1, anything just below it
// gives c, and anything just above gives c + 1.
#include "views.hpp"

#include <cfenv>

struct Case {
  long double value;
  uint64_t code;
};
using Cases = std::vector<Case>;

static const ElementType HALVES[] = {described(UCL_TYPE_F16), described(UCL_TYPE_BF16)};

static long double value_of(ElementType type, uint64_t code) {
  return load_real(type, reinterpret_cast<char *>(&code));
}

static uint64_t sign_bit(ElementType type) { return uint64_t(1) << (8 * type.part_bytes() - 1); }

static uint64_t infinity_code(ElementType type) { return sign_bit(type) - (uint64_t(1) << type.fraction_bits()); }

// The tie above `code` and the values beside it, with both signs, where `from` can hold them. They are as near as can
// be, and at a random power of two.
static void add_tie(Cases &cases, ElementType to, uint64_t code, ElementType from) {
  const long double low = value_of(to, code);
  const long double gap = code + 1 == infinity_code(to) ? low - value_of(to, code - 1) : value_of(to, code + 1) - low;
  const long double tie = low + gap / 2, least = from.is_integer() ? 1 : ldexpl(1, ilogbl(tie) - from.fraction_bits());
  const long double near = std::max(least, from.fraction_bits() == 23 ? 0x1p-149L : 0);
  Cases found = {{tie, code + code % 2}};
  for (const long double distance : {near, std::max(near, ldexpl(gap, -1 - int(random_below(45))))})
    if (distance < gap) found.insert(found.end(), {{tie - distance, code}, {tie + distance, code + 1}});
  for (const Case positive : found)
    for (const Case one : {positive, {-positive.value, positive.code | sign_bit(to)}})
      if (one.value != 0 && converted(from, {one.value}).re == one.value) cases.push_back(one);
}

// Every tie of a 16-bit type, and some of a wider type's in each power of two. Whole packs of them.
static Cases ties(ElementType to, ElementType from) {
  Cases cases = {{0, 0}};
  const uint64_t stride = to.part_bytes() > 2 ? uint64_t(1) << (to.fraction_bits() - 3) : rounds(100) < 100 ? 64 : 1;
  for (uint64_t code = 0; code < infinity_code(to); code += stride)
    if (to.part_bytes() < 8 || (value_of(to, code) >= 0x1p53 && value_of(to, code) < 0x1p64))
      add_tie(cases, to, code + random_below(stride), from);
  add_tie(cases, to, infinity_code(to) - 1, from);
  cases.resize((cases.size() + 255) / 256 * 256, cases.back());
  return cases;
}

static void expect(const TestView &dst, const Numbers &at, uint64_t code) {
  memset(dst.model(at), 0, dst.type.bytes);
  memcpy(dst.model(at), &code, dst.type.part_bytes());
}

// The layouts reach the packed, strided, transposing and generic kernels.
static void check_views(ElementType to, ElementType from) {
  const Cases cases = ties(to, from);
  const int64_t rows = cases.size() / 256;
  const auto case_at = [&](const Numbers &at) { return cases[at[0] * 256 + at[1]]; };
  for (const Numbers &strides : {Numbers{256, 1}, {515, 2}, {1, (rows + 15) / 16 * 16}, {1, rows | 1}}) {
    const TestView src(DEVICE, from, {rows, 256}, strides);
    src.set_each([&](const Numbers &at) { return Value{case_at(at).value}; });
    for (const ucl_op op : {UCL_OP_ASSIGN, UCL_OP_MULTIPLY}) {
      trying("type %d, op %d, type %d, strides %d and %d", to.id, op, from.id, int(strides[0]), int(strides[1]));
      if (op == UCL_OP_MULTIPLY && to.kind == ElementType::COMPLEX) continue;
      const TestView dst(DEVICE, to, src.extents, {256, 1});
      if (op == UCL_OP_MULTIPLY) dst.set_each([](auto &) { return Value{1}; });
      OK(ucl_view_apply(&dst.view, op, &src.view));
      for_each_element(dst.extents, [&](const Numbers &at, int64_t) { expect(dst, at, case_at(at).code); });
    }
  }
}

TEST(every_tie_of_the_16_bit_types_from_every_type) {
  for (const ElementType to : HALVES)
    for (const ElementType from : modelled_types())
      if (from.id != to.id) check_views(to, from);
}

TEST(ties_of_the_wider_types) {
  for (const ucl_type to : {UCL_TYPE_F32, UCL_TYPE_COMPLEX_F32, UCL_TYPE_F64, UCL_TYPE_COMPLEX_F64})
    for (const ElementType from : modelled_types())
      if (from.is_integer() ? from.bytes >= 4 : from.part_bytes() > described(to).part_bytes())
        check_views(described(to), from);
}

TEST(the_reported_values) {
  const double values[] = {1.00048828218, 65519.999};
  const uint16_t wanted[] = {0x3c01, 0x7bff};
  const TestView src(DEVICE, described(UCL_TYPE_F64), {2}, {1}), dst(DEVICE, HALVES[0], {2}, {1});
  src.set_each([&](const Numbers &at) { return Value{values[at[0]]}; });
  OK(ucl_view_apply(&dst.view, UCL_OP_ASSIGN, &src.view));
  memcpy(dst.model({0}), wanted, sizeof wanted);
}

// Element 1 of two is the case's value, by each way that a fill can be given one.
static void check_fills(ElementType to, ElementType from, Case one) {
  trying("type %d, %La of type %d", to.id, one.value, from.id);
  char number[16];
  store(from, number, {one.value});
  const auto check = [&](ucl_pattern pattern, const void *value, const void *step, int64_t weight) {
    const TestView dst(DEVICE, to, {2}, {1});
    ucl_fill fill = {};
    fill.pattern = pattern, fill.value_type = from.id, fill.value = value, fill.step = step, fill.weights[0] = weight;
    OK(ucl_view_fill(&dst.view, &fill));
    dst.adopt_elements();
    CHECK(dst.at({1}).re == value_of(to, one.code));
  };
  check(UCL_PATTERN_CONSTANT, number, nullptr, 0);
  check(UCL_PATTERN_LINEAR, number, nullptr, 0);
  check(UCL_PATTERN_SEQUENTIAL, nullptr, number, 0);
  if (from.kind == ElementType::SIGNED) check(UCL_PATTERN_LINEAR, nullptr, nullptr, one.value);
}

TEST(values_steps_and_dot_products_of_fills) {
  for (const ElementType to : HALVES)
    for (const ElementType from : modelled_types()) {
      const Cases cases = ties(to, from);
      for (size_t round = 0; round < rounds(100); round++) check_fills(to, from, cases[random_below(cases.size())]);
    }
}

// With the next number as `high`, there is one value to draw.
TEST(bounds_of_uniform_fills) {
  for (const ElementType to : HALVES)
    for (size_t round = 0; round < rounds(300); round++) {
      const uint64_t code = 1 + random_below(infinity_code(to) - 3);
      const double tie = (value_of(to, code) + value_of(to, code + 1)) / 2;
      trying("type %d, the tie at %a", to.id, tie);
      const TestView dst(DEVICE, to, {64}, {1});
      ucl_fill fill = {};
      fill.pattern = UCL_PATTERN_UNIFORM, fill.low = nextafter(tie, 0), fill.high = nextafter(tie, INFINITY);
      OK(ucl_view_fill(&dst.view, &fill));
      for (int64_t k = 0; k < 64; k++) expect(dst, {k}, code);
    }
}

// The first ties that floats cannot tell from their neighbours are just past 2^24.
TEST(element_numbers_too_large_for_a_float) {
  const int64_t first = 1 << 24, count = first + (1 << 18);
  for (const ElementType to : HALVES)
    for (const ucl_pattern pattern : {UCL_PATTERN_SEQUENTIAL, UCL_PATTERN_LINEAR}) {
      trying("type %d, pattern %d", to.id, pattern);
      const double step = pattern == UCL_PATTERN_SEQUENTIAL ? 0x1p-12 : 1;
      const TestView dst(DEVICE, to, {count}, {1});
      ucl_fill fill = {};
      fill.pattern = pattern, fill.value_type = UCL_TYPE_F64, fill.step = &step, fill.weights[0] = 1;
      OK(ucl_view_fill(&dst.view, &fill));
      OK(ucl_memcpy(dst.memory.model, dst.memory.data, first * to.bytes));
      for (int64_t n = first; n < count; n++) store(to, dst.model({n}), {n * step});
    }
}

enum Mode { UPWARD, TOWARD_ZERO, FLUSHING, TRAPPING, MODES };

static uint64_t control_register() {
#ifdef __x86_64__
  return __builtin_ia32_stmxcsr() & ~0x3Fu;
#else
  uint64_t value;
  asm volatile("mrs %0, fpcr" : "=r"(value));
  return value;
#endif
}

template <class Call> static void in_mode(int mode, Call call) {
  fenv_t before;
  fegetenv(&before), feclearexcept(FE_ALL_EXCEPT);
  if (mode == UPWARD || mode == TOWARD_ZERO) fesetround(mode == UPWARD ? FE_UPWARD : FE_TOWARDZERO);
  if (mode == TRAPPING) feenableexcept(FE_ALL_EXCEPT);
#ifdef __x86_64__
  if (mode == FLUSHING) __builtin_ia32_ldmxcsr(control_register() | 0x8040);
#else
  if (mode == FLUSHING) asm volatile("msr fpcr, %0" ::"r"(control_register() | 1 << 24));
#endif
  const uint64_t chosen = control_register();
  const ucl_status status = call();
  const bool is_kept = control_register() == chosen;
  fesetenv(&before);
  CHECK(status == UCL_STATUS_OK && is_kept);
}

// Half of the values are subnormal as floats, and every sum and conversion is inexact. The sizes call for the workers,
// which start in the first mode.
static void check_modes(int first_mode) {
  const ElementType f32 = described(UCL_TYPE_F32), f64 = described(UCL_TYPE_F64);
  const auto value = [&](auto &) { return Value{moderate_value(f64).re * (random_below(2) ? 1e-41L : 1)}; };
  for (int turn = 0; turn < MODES; turn++)
    for (const place where : {MALLOCED, DEVICE}) {
      const int mode = (first_mode + turn) % MODES;
      trying("mode %d, place %d", mode, where);
      const TestView dst(where, f32, {300'000}, {1}), src(where, f64, dst.extents, {1});
      dst.set_each(value), src.set_each(value);
      in_mode(mode, [&] { return ucl_view_apply(&dst.view, UCL_OP_ADD, &src.view); });
      for_each_element(dst.extents, [&](const Numbers &at, int64_t) {
        apply_to_element(f32, dst.model(at), UCL_OP_ADD, f64, src.model(at));
      });
      CHECK(buffer_matches(&dst.memory));

      const double tiny = 1e-41;
      ucl_fill fill = {};
      fill.value_type = UCL_TYPE_F64, fill.value = &tiny;
      in_mode(mode, [&] { return ucl_view_fill(&dst.view, &fill); });
      for_each_element(dst.extents, [&](const Numbers &at, int64_t) { store(f32, dst.model(at), {tiny}); });
    }
}

CHILD(starts_flushing) { check_modes(FLUSHING); }
CHILD(starts_rounding_upward) { check_modes(UPWARD); }

TEST(the_floating_point_mode_does_not_matter) {
  CHECK(run_child("starts_flushing", "") == 0);
  CHECK(run_child("starts_rounding_upward", "") == 0);
}
