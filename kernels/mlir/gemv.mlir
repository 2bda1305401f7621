// Matrix-vector product, 20 x 24: the same as ../gemv.c.
func.func @gemv(%a: memref<20x24xi32>, %x: memref<24xi32>, %y: memref<20xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 20 {
    %sum = affine.for %j = 0 to 24 iter_args(%partial = %zero) -> i32 {
      %aij = affine.load %a[%i, %j] : memref<20x24xi32>
      %xj = affine.load %x[%j] : memref<24xi32>
      %product = arith.muli %aij, %xj : i32
      %next = arith.addi %partial, %product : i32
      affine.yield %next : i32
    }
    affine.store %sum, %y[%i] : memref<20xi32>
  }
  return
}
