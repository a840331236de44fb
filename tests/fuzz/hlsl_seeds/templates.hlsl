[[vk::constant_id(0)]] const uint kSize = 4;
RWStructuredBuffer<float> result;

namespace n {
template <typename T, uint N = 2> struct Stack {
  T items[N];
  uint size;
  static const T weights[2];
  void push(T x) { items[size++] = x; }
  T pop();
  template <typename U> U top_as() { return (U)items[size - 1]; }
};
template <typename T, uint N> T Stack<T, N>::pop() { return items[--size] * weights[1]; }
template <typename T, uint N> const T Stack<T, N>::weights[2] = {1, 2};
template <typename T> struct Traits { static const int kind = 0; typedef T Scalar; };
template <typename T, int N> struct Traits<vector<T, N> > { static const int kind = N; typedef T Scalar; };
template <typename T> using Pair = Stack<T, 2>;
template <typename T> static const uint words = sizeof(T) / 4;
template <typename T> typename Traits<T>::Scalar sum(T v) { return dot(v, (T)1); }
}
using namespace n;
using n::sum;
template <uint N> uint factorial() { return N * factorial<N - 1>(); }
template <> uint factorial<0>() { return 1; }

[numthreads(kSize, 1, 1)]
void main(uint i : SV_GroupIndex) {
  Stack<float, kSize> s = (Stack<float, kSize>)0;
  Pair<int> p;
  s.push(sum(float3(i, 2, 3)));
  p.push(s.top_as<int>());
  result[i] = s.pop() + p.pop() + factorial<3>() + Traits<int2>::kind + words<double>;
}
