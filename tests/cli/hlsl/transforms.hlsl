struct Node
{
    float3x3 basis;
    row_major float2x3 projection;
};

struct Derived
{
    float3x3 inverse;
    float2x2 corner;
    float4 picked;
};

StructuredBuffer<Node> nodes;
RWStructuredBuffer<Derived> derived;

float3x3 Inverse(float3x3 m)
{
    return transpose(float3x3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]))) / determinant(m);
}

[numthreads(8, 1, 1)]
void main(uint i : SV_DispatchThreadID)
{
    Node node = nodes[i];
    matrix<float, 2, 3> product = mul(node.projection, node.basis);
    product[1].z = product._m00;
    derived[i].inverse = Inverse(node.basis);
    derived[i].corner = (float2x2)node.basis * (float2x2)product;
    derived[i].picked = float4(product._13_23, node.basis[i % 3].y, nodes[i].projection[i % 2][2]);
}
