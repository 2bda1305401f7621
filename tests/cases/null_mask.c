void scale(int *y, const int *mask) {
  for (int i = 0; i < 4; i++) y[i] = mask ? y[i] * 2 : y[i] + 1;
}
