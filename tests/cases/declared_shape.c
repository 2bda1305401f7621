void bump(int n, int a[8][8]) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) a[i][j] += 1;
}
