// TensorFlow.js's operations, on shapes that fill no workgroup. Each case makes one tensor or a list of them.

/** `x(shape, low, high)` makes random values. */
export function operations(tf, x) {
  const ints = (shape, low, high) => tf.tensor(Int32Array.from(x(shape, low, high).dataSync(), Math.floor), shape);
  const bools = (shape) => tf.tensor(ints(shape, 0, 2).dataSync(), shape, "bool");
  const odd = () => tf.tensor([NaN, Infinity, -Infinity, 0, -2.5, 1e30, 7]);
  const each = (names, make) => Object.fromEntries(names.split(" ").map((name) => [name, () => make(tf[name])]));
  const image = (channels = 3) => x([2, 13, 11, channels]);
  const volume = () => x([1, 5, 7, 6, 3]);

  /** The gradients for each input, from a random one for the output. */
  const gradients = (apply, ...inputs) => tf.grads(apply)(inputs, x(apply(...inputs).shape));

  return {
    ...each("abs atan asinh ceil cos cosh elu erf exp expm1 floor neg relu round selu", (op) => op(x([7, 19], -3, 3))),
    ...each("sigmoid sign sin sinh softplus square step tanh leakyRelu relu6", (op) => op(x([5, 3, 9], -8, 8))),
    ...each("acos asin atanh tan", (op) => op(x([131], -0.95, 0.95))),
    ...each("acosh log log1p reciprocal rsqrt sqrt", (op) => op(x([3, 44], 1.1, 90))),
    ...each("isFinite isInf isNaN", (op) => op(odd())),
    ...each("add sub mul maximum minimum squaredDifference atan2 prelu", (op) => op(x([3, 7, 13]), x([7, 1]))),
    ...each("div pow mod", (op) => op(x([9, 28], 0.5, 4), x([28], 0.5, 3))),
    ...each("equal notEqual less lessEqual greater greaterEqual", (op) => op(ints([11, 13], 0, 4), ints([13], 0, 4))),
    ...each("logicalAnd logicalOr logicalXor", (op) => op(bools([9, 15]), bools([9, 1]))),
    logicalNot: () => tf.logicalNot(bools([67])),
    floorDiv: () => tf.floorDiv(ints([5, 21], -50, 50), ints([21], 1, 9)),
    addN: () => tf.addN([x([9, 11]), x([9, 11]), x([9, 11])]),
    clipByValue: () => tf.clipByValue(x([6, 22]), -0.3, 0.4),
    cast: () => tf.cast(x([77], -9, 9), "int32"),
    where: () => tf.where(bools([7, 9]), x([7, 9]), x([7, 9])),

    ...each("sum mean max min argMax argMin logSumExp", (op) => [op(x([5, 701]), 1), op(x([9, 4, 5]), 0)]),
    ...each("all any", (op) => op(bools([40, 3]), 1)),
    prod: () => tf.prod(x([6, 37], 0.8, 1.2), 1),
    ...each("cumsum cumprod", (op) => op(x([3, 37], 0.5, 1.5), 1)),
    ...each("softmax logSoftmax", (op) => op(x([5, 333], -4, 4))),
    moments: () => Object.values(tf.moments(x([13, 70]), 1)),
    norm: () => tf.norm(x([17, 9])),
    topk: () => Object.values(tf.topk(x([3, 150]), 7)),
    bincount: () => tf.bincount(ints([301], 0, 9), x([301]), 9),
    // Its shader for two dimensions is wrong, on Dawn too.
    denseBincount: () => tf.denseBincount(ints([150], 0, 7), tf.tensor([]), 7),
    unsortedSegmentSum: () => tf.unsortedSegmentSum(x([23, 5]), ints([23], 0, 4), 4),
    searchSorted: () => tf.searchSorted(tf.tensor([-0.5, -0.1, 0, 0.3, 0.9]), x([70])),

    matMul: () => [
      tf.matMul(x([67, 129]), x([129, 71])),
      tf.matMul(x([132, 68]), x([68, 100])),
      tf.matMul(x([3, 45, 37]), x([3, 50, 45]), true, true),
      tf.matMul(x([1, 300]), x([300, 7])),
      tf.matMul(x([9, 70]), x([70, 45])),
      tf.matMul(x([1, 2100]), x([2100, 130])),
    ],
    fusedMatMul: () => tf.fused.matMul({ a: x([35, 20]), b: x([20, 44]), bias: x([44]), activation: "relu" }),
    einsum: () => tf.einsum("ij,jk->ik", x([7, 11]), x([11, 5])),
    outerProduct: () => tf.outerProduct(x([19]), x([23])),

    conv1d: () => tf.conv1d(x([2, 29, 3]), x([5, 3, 7]), 2, "same"),
    conv2d: () => [tf.conv2d(image(), x([3, 3, 3, 5]), 1, "same"), tf.conv2d(image(8), x([3, 2, 8, 12]), 2, "valid")],
    conv2dGradients: () => gradients((a, w) => tf.conv2d(a, w, 2, "same"), image(), x([3, 3, 3, 5])),
    conv2dTranspose: () => tf.conv2dTranspose(x([1, 5, 6, 4]), x([3, 3, 8, 4]), [1, 10, 12, 8], 2, "same"),
    fusedConv2d: () =>
      tf.fused.conv2d({ x: image(4), filter: x([3, 3, 4, 8]), strides: 1, pad: "same", bias: x([8]), activation: "relu6" }),
    depthwiseConv2d: () => [
      tf.depthwiseConv2d(image(), x([3, 3, 3, 2]), 1, "same"),
      tf.depthwiseConv2d(x([1, 9, 10, 8]), x([3, 3, 8, 1]), 1, "same"),
    ],
    depthwiseGradients: () => gradients((a, w) => tf.depthwiseConv2d(a, w, 1, "valid"), image(), x([2, 3, 3, 2])),
    conv3d: () => tf.conv3d(volume(), x([2, 3, 2, 3, 4]), 1, "same"),
    conv3dGradients: () => gradients((a, w) => tf.conv3d(a, w, 1, "valid"), volume(), x([2, 2, 2, 3, 2])),
    dilation2d: () => tf.dilation2d(image(), x([3, 2, 3]), 1, "same"),
    ...each("maxPool avgPool", (op) => [op(image(), 3, 2, "same"), ...gradients((a) => op(a, 2, 2, "valid"), image())]),
    ...each("maxPool3d avgPool3d", (op) => op(volume(), 2, 2, "same")),
    batchNorm: () => tf.batchNorm(image(), x([3]), x([3], 0.5, 2), x([3]), x([3])),
    localResponseNormalization: () => tf.localResponseNormalization(image(7), 2),

    transpose: () => [tf.transpose(x([37, 21])), tf.transpose(x([3, 5, 7, 2]), [2, 0, 3, 1])],
    concat: () => tf.concat([x([5, 3]), x([5, 11]), x([5, 6])], 1),
    stack: () => tf.stack([x([7, 3]), x([7, 3])], 1),
    split: () => tf.split(x([7, 12]), [5, 7], 1),
    slice: () => tf.slice(x([9, 10, 11]), [1, 2, 3], [7, 5, 6]),
    stridedSlice: () => tf.stridedSlice(x([13, 17]), [1, 0], [12, 17], [2, 3]),
    reverse: () => tf.reverse(x([5, 7, 3]), [0, 1]),
    tile: () => tf.tile(x([3, 7]), [5, 2]),
    pad: () => tf.pad(x([7, 9]), [[1, 2], [3, 0]], 0.5),
    mirrorPad: () => tf.mirrorPad(x([7, 9]), [[2, 3], [1, 4]], "reflect"),
    gather: () => tf.gather(x([11, 13]), ints([17], 0, 13), 1),
    gatherND: () => tf.gatherND(x([7, 7, 5]), ints([19, 2], 0, 7)),
    scatterND: () => tf.scatterND(ints([29, 1], 0, 9), x([29, 5]), [9, 5]),
    oneHot: () => tf.oneHot(ints([21], 0, 7), 7),
    diag: () => tf.diag(x([13])),
    depthToSpace: () => tf.depthToSpace(image(8), 2),
    spaceToBatchND: () => tf.spaceToBatchND(image(), [2, 3], [[1, 0], [0, 1]]),
    batchToSpaceND: () => tf.batchToSpaceND(x([4, 5, 3, 2]), [2, 2], [[0, 1], [1, 0]]),
    fill: () => tf.fill([9, 15], 2.5),
    linspace: () => tf.linspace(-1, 2, 77),

    resizeBilinear: () => tf.image.resizeBilinear(image(), [19, 7]),
    resizeNearestNeighbor: () => tf.image.resizeNearestNeighbor(image(), [8, 16]),
    flipLeftRight: () => tf.image.flipLeftRight(image()),
    // Its shader is wrong, on Dawn too, with fewer boxes than images.
    cropAndResize: () => tf.image.cropAndResize(image(), [[0.1, 0.2, 0.8, 0.9], [0, 0.3, 0.7, 0.6]], [1, 0], [5, 6]),
    fft: () => {
      const spectrum = tf.fft(tf.complex(x([3, 15]), x([3, 15])));
      return [tf.real(spectrum), tf.imag(spectrum)];
    },
  };
}
