// Four warps add the product of a 64 by 16 tile and a 16 by `width` one, both in local memory, to their sums.
#define start_product_${kind}_$width(sums, left, right, adds, left_across, right_across) asm volatile( \
    "wgmma.mma_async.sync.aligned.m64n${width}k16.f32.$kind.$kind {$registers}, $operands, 1, 1, $transposes;" \
    : $sums : "l"(left), "l"(right), "n"(adds), "n"(left_across), "n"(right_across))
#ifndef tile_descriptor
// Where a tile starts, the bytes between its blocks of lines and between its groups of eight lines, and its swizzle.
#define tile_descriptor(pointer, line, step) ((ulong)(local_address(pointer) >> 4 & 0x3fff) | \
    (ulong)((line) * (step) / 8) << 16 | (ulong)(line) << 32 | ((line) == 64 ? 1UL : (line) == 32 ? 2UL : 3UL) << 62)
#define publish_copies() asm volatile("fence.proxy.async.shared::cta;" ::: "memory")
#define begin_products() asm volatile("wgmma.fence.sync.aligned;" ::: "memory")
#define end_products() asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory")
#define await_products(later) asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(later) : "memory")
#endif
