// The sum of the first n elements.
func.func @sum(%x: memref<?xi32>, %n: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %sum = scf.for %i = %c0 to %n step %c1 iter_args(%partial = %zero) -> i32 {
    %xi = memref.load %x[%i] : memref<?xi32>
    %next = arith.addi %partial, %xi : i32
    scf.yield %next : i32
  }
  return %sum : i32
}
