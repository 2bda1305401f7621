// c += a b
func.func @matmul(%a: memref<8x12xf32>, %b: memref<12x10xf32>, %c: memref<8x10xf32>) {
  linalg.matmul ins(%a, %b : memref<8x12xf32>, memref<12x10xf32>) outs(%c : memref<8x10xf32>)
  return
}
