// A warp adds the product of a 16 by 16 tile and a 16 by 8 one to four sums in each lane. The operands are blocks of
// 8 by 8, in which lane 4g + t has depths 2t and 2t + 1 of row or column g: four of the left tile, and two of the right.
#if $depth_at_once == 16
#define add_product_${kind}_16(sums, a, b) \
    asm("mma.sync.aligned.m16n8k16.row.col.f32.$kind.$kind.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};" \
        : "+f"((sums)[0]), "+f"((sums)[1]), "+f"((sums)[2]), "+f"((sums)[3]) \
        : "r"((a)[0]), "r"((a)[1]), "r"((a)[2]), "r"((a)[3]), "r"((b)[0]), "r"((b)[1]))
#else
#define add_product_${kind}_8(sums, a, b) _Pragma("unroll") for (int part = 0; part < 2; part++) \
    asm("mma.sync.aligned.m16n8k8.row.col.f32.$kind.$kind.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};" \
        : "+f"((sums)[0]), "+f"((sums)[1]), "+f"((sums)[2]), "+f"((sums)[3]) \
        : "r"((a)[2 * part]), "r"((a)[2 * part + 1]), "r"((b)[part]))
#endif
#ifndef load_rows
// Loads four blocks, for each of which eight lanes give a line's address. The lines are rows, or else columns.
#define load_blocks(form, blocks, pointer) asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0,%1,%2,%3}, [%4];" \
    : "=r"((blocks)[0]), "=r"((blocks)[1]), "=r"((blocks)[2]), "=r"((blocks)[3]) : "r"(local_address(pointer)) : "memory")
#define load_rows(blocks, pointer) load_blocks("", blocks, pointer)
#define load_columns(blocks, pointer) load_blocks(".trans", blocks, pointer)
#endif
