// Part of row_kernels.cpp, included once for each target: comparing vectors where they lie. Unlike
// the products it packs nothing, so one query costs a single pass over the rows.

// The sums, the queries and one row fill the registers.
inline constexpr std::size_t kTileQueries = kLanes == 16 ? 4 : 3;
inline constexpr std::size_t kTileRows = kLanes == 16 ? 6 : 4;

template <Measure kMeasure>
HWY_INLINE Vector add_term(Vector a, Vector b, Vector sum) {
  if constexpr (kMeasure == Measure::product) return hn::MulAdd(a, b, sum);
  const Vector difference = hn::Sub(a, b);
  if constexpr (kMeasure == Measure::squared_difference)
    return hn::MulAdd(difference, difference, sum);
  return hn::Add(hn::Abs(difference), sum);
}

template <Measure kMeasure, std::size_t kQueries, std::size_t kRows>
void compare_tile(const CompareJob& job, std::size_t first_query, std::size_t first_row) {
  const std::size_t width = job.rows.columns();
  const float* const queries = job.queries.row(first_query).data();
  const float* const rows = job.rows.row(first_row).data();
  // The tiles of these rows share the fetching of the next ones.
  const float* const ahead = rows + (kRows + first_query / kTileQueries % kRows) * width;
  Vector sums[kQueries][kRows];
  for (auto& row : sums) std::fill_n(row, kRows, splat(0));

  const auto add = [&](auto at) HWY_ATTR __attribute__((always_inline)) {
    Vector query[kQueries];
    for (std::size_t q = 0; q < kQueries; ++q) query[q] = at.get(queries + q * width);
    if constexpr (kQueries > 1) __builtin_prefetch(ahead + at.index, 0, 2);
#pragma GCC unroll 8
    for (std::size_t r = 0; r < kRows; ++r) {
      if constexpr (kQueries == 1) __builtin_prefetch(rows + (kRows + r) * width + at.index, 0, 2);
      const Vector row = at.get(rows + r * width);
#pragma GCC unroll 8
      for (std::size_t q = 0; q < kQueries; ++q)
        sums[q][r] = add_term<kMeasure>(query[q], row, sums[q][r]);
    }
  };
  for_each_vector(width, add);
#pragma GCC unroll 8
  for (std::size_t q = 0; q < kQueries; ++q) {
#pragma GCC unroll 8
    for (std::size_t r = 0; r < kRows; ++r)
      job.out[(first_query + q) * job.stride + first_row + r] = sum_of(sums[q][r]);
  }
}

template <Measure kMeasure, std::size_t kRows>
void compare_rows(const CompareJob& job, std::size_t first_row) {
  std::size_t q = 0;
  for (; q + kTileQueries <= job.queries.rows(); q += kTileQueries)
    compare_tile<kMeasure, kTileQueries, kRows>(job, q, first_row);
  for (; q < job.queries.rows(); ++q) compare_tile<kMeasure, 1, kRows>(job, q, first_row);
}

template <Measure kMeasure>
void compare_by(const CompareJob& job) {
  std::size_t r = 0;
  for (; r + kTileRows <= job.rows.rows(); r += kTileRows)
    compare_rows<kMeasure, kTileRows>(job, r);
  for (; r < job.rows.rows(); ++r) compare_rows<kMeasure, 1>(job, r);
}

inline void compare(const CompareJob& job) {
  if (job.measure == Measure::product) return compare_by<Measure::product>(job);
  if (job.measure == Measure::squared_difference)
    return compare_by<Measure::squared_difference>(job);
  compare_by<Measure::absolute_difference>(job);
}
