static int squares[4];
__attribute__((constructor)) static void fill(void) {
  for (int i = 0; i < 4; i++) squares[i] = i * i;
}
int look(int i) { return squares[i & 3]; }
