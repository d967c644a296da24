// Unpacks what page.py packed.

const ARRAY_TYPES = { float32: Float32Array, float64: Float64Array, int16: Int16Array, uint32: Uint32Array };

async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  return new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

function unpack(buffer) {
  const bytes = new Uint8Array(buffer);
  let at = 4 + new DataView(bytes.buffer).getUint32(0, true);

  // The arrays follow in the order in which the text refers to them, each with its bytes sorted by significance.
  return JSON.parse(new TextDecoder().decode(bytes.subarray(4, at)), (_, value) => {
    if (!value?.array) return value;
    const array = new ARRAY_TYPES[value.array](value.length);
    const size = array.BYTES_PER_ELEMENT, raw = new Uint8Array(array.buffer);
    for (let byte = 0; byte < size; byte++) {
      for (let i = 0; i < array.length; i++) raw[i * size + byte] = bytes[at++];
    }
    return array;
  });
}

// The k-th row of a flat array.
const row = (array, width, k) => array.subarray(width * k, width * (k + 1));

// The last index whose time is not after t.
function indexAt(times, t) {
  let low = 0, high = times.length - 1;
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (times[middle] <= t) low = middle;
    else high = middle - 1;
  }
  return low;
}

function nearestIndex(times, t) {
  const before = indexAt(times, t);
  return times[before + 1] - t < t - times[before] ? before + 1 : before;
}

// The k-th of some packed poses, as a position and a unit quaternion.
const poseAt = ({ positions, turns }, k) => [row(positions, 3, k), unit(row(turns, 4, k))];

// A function that gives a key's numbers in one row of a recording, or nothing if there is no such key.
const readerOf = (layout, numbers) => (key) => (Object.hasOwn(layout, key) ? numbers.subarray(...layout[key]) : undefined);
