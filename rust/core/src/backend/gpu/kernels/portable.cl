// The few words in which OpenCL C and CUDA C differ. The other files use only what the two share.
//
// A lane is a work item, or CUDA thread. A group is a work group, or CUDA block.

#ifdef __OPENCL_VERSION__

#pragma OPENCL EXTENSION cl_khr_fp64 : enable
// A fused multiply-add rounds once where the CPU rounds twice. CUDA's switch is --fmad=false.
#pragma OPENCL FP_CONTRACT OFF

typedef long i64;
typedef ulong u64;
#define KERNEL(lanes) __kernel __attribute__((reqd_work_group_size(lanes, 1, 1))) void
#define FUNCTION static inline
#define SHARED __local
#define TABLE __constant
// What a pointer points into.
#define GLOBAL __global
#define LOCAL __local
#define CONSTANT __constant
#define LANE ((u32)get_local_id(0))
#define GROUP ((u32)get_group_id(0))
#define NUM_GROUPS ((u32)get_num_groups(0))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#define ATOMIC_MAX atomic_max
#define FLOAT_BITS as_uint
#define FLOAT_FROM as_float
#define DOUBLE_BITS as_ulong
#define DOUBLE_FROM as_double

#else

typedef long long i64;
typedef unsigned long long u64;
#define KERNEL(lanes) extern "C" __global__ void __launch_bounds__(lanes)
#define FUNCTION static __device__ inline
#define SHARED __shared__
#define TABLE __constant__
#define GLOBAL
#define LOCAL
#define CONSTANT const
#define LANE threadIdx.x
#define GROUP blockIdx.x
#define NUM_GROUPS gridDim.x
#define SYNC() __syncthreads()
#define ATOMIC_ADD atomicAdd
#define ATOMIC_MAX atomicMax
#define FLOAT_BITS __float_as_uint
#define FLOAT_FROM __uint_as_float
#define DOUBLE_BITS (u64) __double_as_longlong
#define DOUBLE_FROM __longlong_as_double

#endif

typedef unsigned char u8;
typedef unsigned int u32;
typedef int i32;
typedef float f32;
typedef double f64;

#define INFINITE DOUBLE_FROM((u64)0x7ff << 52)

// Shares the indices below `count` among all lanes of all groups. Neighbours take neighbours, so
// that their reads coalesce.
#define FOR_EACH(index, count) \
    for (u64 index = GROUP * LANES + LANE; index < (count); index += NUM_GROUPS * LANES)

// Adds to a 64-bit integer that is held as two halves. Not every GPU has 64-bit atomics, and in
// local memory those that do often retry in a loop.
#define ATOMIC_ADD_WIDE(low, high, value)                                   \
    do {                                                                    \
        u32 lower = (u32)(value), upper = (u32)((u64)(value) >> 32);        \
        if (lower != 0 && ATOMIC_ADD(low, lower) + lower < lower) upper++;  \
        if (upper != 0) ATOMIC_ADD(high, upper);                            \
    } while (0)

FUNCTION void add_to_global(GLOBAL i64 *sum, i64 value) {
    ATOMIC_ADD_WIDE((GLOBAL u32 *)sum, (GLOBAL u32 *)sum + 1, value);
}

// In local memory the high halves come `stride` after the low ones, which spreads both over all
// the banks.
FUNCTION void add_to_local(LOCAL u32 *low, u32 stride, i64 value) {
    ATOMIC_ADD_WIDE(low, low + stride, value);
}

FUNCTION i64 read_local(LOCAL const u32 *low, u32 stride) {
    return (i64)((u64)low[stride] << 32 | low[0]);
}
