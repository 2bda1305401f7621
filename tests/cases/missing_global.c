extern const int coef[4];
int G = 1;
int weigh(const int *x) {
  int sum = 0;
  for (int i = 0; i < 4; i++) sum += coef[i] * x[i];
  return sum * G;
}
