// The distance of each point from the origin, rounded down.
func.func @distance(%x: memref<64xf32>, %y: memref<64xf32>, %d: memref<64xf32>) {
  affine.for %i = 0 to 64 {
    %xi = affine.load %x[%i] : memref<64xf32>
    %yi = affine.load %y[%i] : memref<64xf32>
    %xx = arith.mulf %xi, %xi : f32
    %square = math.fma %yi, %yi, %xx : f32
    %root = math.sqrt %square : f32
    %whole = math.floor %root : f32
    affine.store %whole, %d[%i] : memref<64xf32>
  }
  return
}
