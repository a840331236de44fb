// A small convolutional network for TensorFlow.js, on whichever backend is set. The tests use it too.

/**
 * @typedef {typeof import("@tensorflow/tfjs-core")} Tf
 * @typedef {import("@tensorflow/tfjs-core").Tensor} Tensor
 * @typedef {import("@tensorflow/tfjs-core").Tensor4D} Tensor4D
 */

const SIDE = 28;
const CLASSES = 10;

/**
 * Gives a function that makes the same values in [low, high) on every backend.
 * @param {Tf} tf
 */
export function randomTensors(tf) {
  let state = 1;
  const next = () => (state = (state * 48271) % (2 ** 31 - 1)) / 2 ** 31;
  return (/** @type {number[]} */ shape, low = -1, high = 1) => {
    const values = Float32Array.from({ length: tf.util.sizeFromShape(shape) }, () => low + (high - low) * next());
    return tf.tensor(values, shape);
  };
}

/**
 * Two 3×3 convolutions of 16 and 32 channels, each with ReLU and max pooling, then dense layers of 64 and 10.
 * @param {Tf} tf
 * @param {number} batch
 */
export function createNetwork(tf, batch) {
  const random = randomTensors(tf);
  const layers = [[3, 3, 1, 16], [3, 3, 16, 32], [(SIDE / 4) ** 2 * 32, 64], [64, CLASSES]].map((shape) => {
    const outputs = shape[shape.length - 1];
    const bound = Math.sqrt((6 * outputs) / tf.util.sizeFromShape(shape));
    return { weights: tf.variable(random(shape, -bound, bound)), bias: tf.variable(random([outputs], -0.1, 0.1)) };
  });
  const images = random([batch, SIDE, SIDE, 1], 0, 1);
  const labels = tf.oneHot(Array.from({ length: batch }, (_, index) => index % CLASSES), CLASSES);
  const optimizer = tf.train.sgd(0.01);

  function logits() {
    let x = images;
    for (const { weights, bias } of layers.slice(0, 2)) {
      const convolved = tf.conv2d(/** @type {Tensor4D} */ (x), /** @type {Tensor4D} */ (weights), 1, "same");
      x = tf.maxPool(/** @type {Tensor4D} */ (tf.relu(tf.add(convolved, bias))), 2, 2, "valid");
    }
    const [hidden, last] = layers.slice(2);
    x = tf.relu(tf.add(tf.matMul(tf.reshape(x, [batch, -1]), hidden.weights), hidden.bias));
    return tf.add(tf.matMul(x, last.weights), last.bias);
  }

  return {
    variables: layers.flatMap(({ weights, bias }) => [weights, bias]),
    infer: () => tf.tidy(() => tf.softmax(logits())),
    /** One step of gradient descent. Gives the loss before it. */
    train: () => /** @type {Tensor} */ (optimizer.minimize(() => tf.losses.softmaxCrossEntropy(labels, logits()), true)),
  };
}
