#include <stdio.h>
static void ramp(int a[static 16]) {
  for (int i = 0; i < 16; i++) a[i] += i;
}
int main(void) {
  int a[16] = {0};
  ramp(a);
  printf("%d\n", a[15]);
}
