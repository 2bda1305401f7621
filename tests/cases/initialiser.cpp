#include <cmath>
static const float scale = 1.0f / std::sqrt(4.0f);
extern "C" void norm(float *x) {
  for (int i = 0; i < 4; i++) x[i] *= scale;
}
