/* Ranks in a ring share one device and swap the edges of their grids, packed and unpacked by block copies.
 *
 *     mpirun -n 16 halo_exchange
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <uclmem/ucl.h>

/* Columns 0 and WIDTH - 1 are the halo. A cell is three doubles. */
enum { WIDTH = 130, HEIGHT = 256, CELLS = WIDTH * HEIGHT, STEPS = 20 };
typedef struct {
  double rank, step, position;
} cell;

static void check(ucl_status status) {
  if (status == UCL_STATUS_OK) return;
  fprintf(stderr, "%s\n", ucl_last_error());
  MPI_Abort(MPI_COMM_WORLD, 1);
}

/* Sends one column to `to`, and fills another from `from`. The buffers come from the pool each time. */
static void exchange(void *grid, int sent_column, int to, int filled_column, int from) {
  int32_t sent[HEIGHT], filled[HEIGHT];
  for (int y = 0; y < HEIGHT; y++) sent[y] = y * WIDTH + sent_column, filled[y] = y * WIDTH + filled_column;
  const ucl_blocks column = {.block_bytes = sizeof(cell), .count = HEIGHT, .index_type = UCL_TYPE_I32};
  ucl_blocks pack = column, unpack = column;
  pack.src_indices = sent, pack.src_blocks = CELLS;
  unpack.dst_indices = filled, unpack.dst_blocks = CELLS;

  void *outgoing, *incoming;
  check(ucl_host_alloc(&outgoing, HEIGHT * sizeof(cell), UCL_HOST_PINNED));
  check(ucl_host_alloc(&incoming, HEIGHT * sizeof(cell), UCL_HOST_PINNED));
  check(ucl_copy_blocks(outgoing, grid, &pack));
  MPI_Sendrecv(outgoing, 3 * HEIGHT, MPI_DOUBLE, to, 0, incoming, 3 * HEIGHT, MPI_DOUBLE, from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  check(ucl_copy_blocks_async(grid, incoming, &unpack, NULL));
  /* Safe although the unpacking may still be in flight. */
  check(ucl_host_free(outgoing));
  check(ucl_host_free(incoming));
}

static unsigned long reserved_bytes(void) {
  ucl_pool *pool;
  ucl_pool_stats device, pinned;
  check(ucl_pool_get(&pool, 0));
  check(ucl_pool_get_stats(pool, UCL_MEMORY_DEVICE, &device));
  check(ucl_pool_get_stats(pool, UCL_MEMORY_PINNED, &pinned));
  return device.peak_reserved_bytes + pinned.peak_reserved_bytes;
}

int main(int argc, char **argv) {
  static cell cells[CELLS];
  int rank, ranks;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const int left = (rank + ranks - 1) % ranks, right = (rank + 1) % ranks;

  void *grid;
  unsigned long wrong = 0;
  check(ucl_device_alloc(&grid, sizeof cells));
  for (int step = 0; step < STEPS; step++) {
    for (int i = 0; i < CELLS; i++) cells[i] = (cell){rank, step, i};
    check(ucl_memcpy(grid, cells, sizeof cells));
    exchange(grid, WIDTH - 2, right, 0, left);
    exchange(grid, 1, left, WIDTH - 1, right);
    check(ucl_memcpy(cells, grid, sizeof cells));
    for (int i = 0; i < CELLS; i++) {
      const int side = i % WIDTH == 0 ? -1 : i % WIDTH == WIDTH - 1;
      const int owner = side == 0 ? rank : side < 0 ? left : right;
      wrong += cells[i].rank != owner || cells[i].step != step || cells[i].position != i - side * (WIDTH - 2);
    }
  }
  check(ucl_device_free(grid));

  unsigned long worst[2] = {wrong, reserved_bytes()};
  MPI_Allreduce(MPI_IN_PLACE, worst, 2, MPI_UNSIGNED_LONG, MPI_MAX, MPI_COMM_WORLD);
  const bool is_right = worst[0] == 0 && worst[1] <= 8 << 20;
  if (rank == 0)
    printf("%s: %d ranks on the %s back end, %lu wrong cells, at most %lu KiB reserved by a rank\n",
           is_right ? "ok" : "FAILED", ranks, ucl_backend_name(), worst[0], worst[1] >> 10);
  MPI_Finalize();
  return !is_right;
}
