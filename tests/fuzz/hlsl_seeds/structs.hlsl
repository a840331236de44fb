enum Mode { kOff, kOn };
struct Empty { int name() { return 1; } };
struct Base : Empty { uint low : 4; int : 3; int high : 9; uint : 0; Mode mode : 2; void bump() { low++; } };
struct Derived : Base {
  float2 v;
  using Base::bump;
  Derived operator+(Derived o) { o.v += v; return o; }
  float operator[](uint i) { return v[i]; }
  float operator()(float x) { return x * high + Base::name(); }
};
cbuffer Params { Derived start; float after; };
RWStructuredBuffer<Derived> items;
groupshared Derived shared_one;
void clear(inout Base b) { b = (Base)0; }

[numthreads(2, 1, 1)]
void main(uint i : SV_GroupIndex) {
  Derived d = start + items[i];
  shared_one.bump();
  if (int x = d.low) (float)d.v = d[x]; else if (int x = d.mode) clear(d);
  for (int j = 0; j < 2; j++) items[j].high -= d(after);
  (Base)items[j] = d;
}
