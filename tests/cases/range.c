void raise_range(int *a, int low, int high) {
  for (int i = low; i < high; i++) a[i]++;
}
