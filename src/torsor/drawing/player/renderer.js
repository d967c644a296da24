// Draws batches of instances with WebGL 2: once from the sun for the shadows, and then from the camera.

const INSTANCE = [3, 4, 3, 4, 1]; // the lengths of a position, a turn, a scale, a colour and a frame
const INSTANCE_LENGTH = 15;
const SHADOW_PIXELS = 2048;
const PICK_SPACING = 2; // CSS pixels between the samples of what is seen where
const FAINT_MARKS = 12; // hidden marks are together about as strong as this many in full view
const SQUARE = {
  vertices: new Float32Array([-1, -1, 0, 1, -1, 0, 1, 1, 0, -1, 1, 0]),
  faces: new Uint32Array([0, 1, 2, 0, 2, 3]),
};

// The sum of the normals of the faces at each vertex, weighted by their areas.
function normalsOf({ vertices, faces }) {
  const sums = new Float64Array(vertices.length);
  for (let f = 0; f < faces.length / 3; f++) {
    const [a, b, c] = Array.from(row(faces, 3, f), (k) => row(vertices, 3, k));
    const normal = cross(add(b, a, -1), add(c, a, -1));
    for (const k of row(faces, 3, f)) sums.set(add(row(sums, 3, k), normal), 3 * k);
  }
  for (let k = 0; k < sums.length / 3; k++) sums.set(unit(row(sums, 3, k)), 3 * k);
  return new Float32Array(sums);
}

// One mesh, and the places where it is drawn.
class Batch {
  constructor(gl, mesh) {
    Object.assign(this, { gl, corners: mesh.faces.length, instances: [], layout: gl.createVertexArray() });
    gl.bindVertexArray(this.layout);
    [mesh.vertices, normalsOf(mesh)].forEach((array, location) => {
      gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
      gl.bufferData(gl.ARRAY_BUFFER, array, gl.STATIC_DRAW);
      gl.enableVertexAttribArray(location);
      gl.vertexAttribPointer(location, 3, gl.FLOAT, false, 0, 0);
    });
    gl.bindBuffer(gl.ELEMENT_ARRAY_BUFFER, gl.createBuffer());
    gl.bufferData(gl.ELEMENT_ARRAY_BUFFER, mesh.faces, gl.STATIC_DRAW);
    gl.bindBuffer(gl.ARRAY_BUFFER, (this.buffer = gl.createBuffer()));
    let offset = 0;
    INSTANCE.forEach((length, k) => {
      gl.enableVertexAttribArray(2 + k);
      gl.vertexAttribPointer(2 + k, length, gl.FLOAT, false, 4 * INSTANCE_LENGTH, 4 * offset);
      gl.vertexAttribDivisor(2 + k, 1);
      offset += length;
    });
  }

  // Each instance is a position, a turn, a scale, a colour and, if it can be picked, a list of its one frame.
  place(instances) {
    const { gl } = this, numbers = new Float32Array(INSTANCE_LENGTH * instances.length);
    instances.forEach((instance, k) => {
      let at = INSTANCE_LENGTH * k;
      for (const entries of instance) for (const x of entries) numbers[at++] = x;
    });
    this.instances = instances;
    gl.bindBuffer(gl.ARRAY_BUFFER, this.buffer);
    gl.bufferData(gl.ARRAY_BUFFER, numbers, gl.DYNAMIC_DRAW);
  }

  draw() {
    if (!this.instances.length) return;
    this.gl.bindVertexArray(this.layout);
    this.gl.drawElementsInstanced(this.gl.TRIANGLES, this.corners, this.gl.UNSIGNED_INT, 0, this.instances.length);
  }
}

class Renderer {
  constructor(canvas, stage) {
    const gl = canvas.getContext("webgl2", { alpha: false, preserveDrawingBuffer: true });
    if (!gl) throw new Error("this browser has no WebGL 2, or it is switched off");
    Object.assign(this, { gl, canvas, stage, ground: new Batch(gl, SQUARE) });
    this.programs = { depth: this.link(DEPTH_SHADER), solid: this.link(SOLID_SHADER), ground: this.link(GROUND_SHADER) };
    this.picking = { program: this.link(PICK_SHADER), target: gl.createFramebuffer(), buffers: [gl.createRenderbuffer(), gl.createRenderbuffer()] };

    const depths = gl.createTexture();
    gl.bindTexture(gl.TEXTURE_2D, depths);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.DEPTH_COMPONENT24, SHADOW_PIXELS, SHADOW_PIXELS);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_COMPARE_MODE, gl.COMPARE_REF_TO_TEXTURE);
    gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR);
    gl.bindFramebuffer(gl.FRAMEBUFFER, (this.shadows = gl.createFramebuffer()));
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.DEPTH_ATTACHMENT, gl.TEXTURE_2D, depths, 0);
    gl.enable(gl.DEPTH_TEST);
    gl.blendFunc(gl.SRC_ALPHA, gl.ONE_MINUS_SRC_ALPHA);
  }

  link(fragmentShader) {
    const { gl } = this, program = gl.createProgram();
    for (const [kind, source] of [[gl.VERTEX_SHADER, VERTEX_SHADER], [gl.FRAGMENT_SHADER, fragmentShader]]) {
      const shader = gl.createShader(kind);
      gl.shaderSource(shader, source);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(gl.getProgramInfoLog(program));
    return program;
  }

  pass(program, uniforms, batches) {
    const { gl } = this;
    gl.useProgram(program);
    for (const [name, value] of Object.entries(uniforms)) {
      const place = gl.getUniformLocation(program, name);
      if (typeof value === "number") gl.uniform1f(place, value);
      else if (value.length === 3) gl.uniform3fv(place, value);
      else gl.uniformMatrix4fv(place, false, value);
    }
    for (const batch of batches) batch.draw();
  }

  // An endless plane is a square below the camera's target that fades out. From underneath it is not drawn.
  placeGrounds(eye, target, horizon) {
    const squares = [];
    for (let k = 0; k < this.stage.grounds.length / 10; k++) {
      const ground = row(this.stage.grounds, 10, k), turn = ground.subarray(3, 7), up = rotate(turn, [0, 0, 1]);
      const middle = add(target, up, -dot(add(target, ground, -1), up) - 1e-5 * horizon);
      if (dot(add(eye, ground, -1), up) > 0) squares.push([middle, turn, [horizon, horizon, 1], [...ground.subarray(7), 1]]);
    }
    this.ground.place(squares);
  }

  // `marks` also show faintly through what hides them, since a force points into the body that it acts on.
  draw(camera, { opaque, glassy, marks }) {
    const { gl, canvas, stage, programs } = this;
    const { eye, target, distance, horizon, projection } = camera.view();
    const lit = Math.max(0.7 * distance, Math.min(2 * stage.radius, 2 * distance));
    const toSun = orthographic(target, stage.sun, lit, 6 * lit);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.shadows);
    gl.viewport(0, 0, SHADOW_PIXELS, SHADOW_PIXELS);
    gl.depthMask(true);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    this.pass(programs.depth, { projection: toSun }, opaque);

    fitPixels(canvas);
    const texel = (2 * lit) / SHADOW_PIXELS;
    const uniforms = { projection, toSun, sun: stage.sun, eye, target, texel, horizon, cell: stage.cell, opacity: 1 };
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, canvas.width, canvas.height);
    gl.clearColor(...stage.background, 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.BLEND);
    this.placeGrounds(eye, target, horizon);
    if (!stage.solidGround) {
      this.pass(programs.ground, uniforms, [this.ground]);
      gl.clear(gl.DEPTH_BUFFER_BIT); // so that it hides nothing
    }
    this.pass(programs.solid, uniforms, opaque);
    gl.enable(gl.CULL_FACE);
    if (stage.solidGround) this.pass(programs.ground, uniforms, [this.ground]);
    gl.depthMask(false);
    gl.depthFunc(gl.GREATER);
    this.pass(programs.solid, { opacity: Math.min(0.5, FAINT_MARKS / Math.max(1, ...marks.map((batch) => batch.instances.length))) }, marks);
    gl.depthMask(true);
    gl.depthFunc(gl.LESS);
    this.pass(programs.solid, { opacity: 1 }, marks);
    gl.depthMask(false);
    this.pass(programs.solid, {}, glassy);
    gl.disable(gl.CULL_FACE);
    gl.disable(gl.BLEND);
  }

  // Calls `visit(frame, x, y, point)` for each sample of the picture that shows one of these batches.
  survey(camera, batches, visit) {
    const { gl, canvas, picking } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((x) => Math.ceil(x / PICK_SPACING) || 1);
    gl.bindFramebuffer(gl.FRAMEBUFFER, picking.target);
    [[gl.RGBA32UI, gl.COLOR_ATTACHMENT0], [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT]].forEach(([format, place], k) => {
      gl.bindRenderbuffer(gl.RENDERBUFFER, picking.buffers[k]);
      gl.renderbufferStorage(gl.RENDERBUFFER, format, width, height);
      gl.framebufferRenderbuffer(gl.FRAMEBUFFER, place, gl.RENDERBUFFER, picking.buffers[k]);
    });
    gl.viewport(0, 0, width, height);
    gl.depthMask(true);
    gl.clearBufferuiv(gl.COLOR, 0, [0, 0, 0, 0]);
    gl.clear(gl.DEPTH_BUFFER_BIT);
    this.pass(picking.program, { projection: camera.view().projection }, batches);
    const samples = new Float32Array(4 * width * height), across = canvas.clientWidth / width, down = canvas.clientHeight / height;
    gl.readPixels(0, 0, width, height, gl.RGBA_INTEGER, gl.UNSIGNED_INT, new Uint32Array(samples.buffer));
    for (let k = 0; k < width * height; k++) {
      const frame = samples[4 * k + 3] - 1;
      if (frame >= 0) visit(frame, across * ((k % width) + 0.5), down * (height - Math.floor(k / width) - 0.5), row(samples, 4, k));
    }
  }
}

// Gives a canvas a pixel for each one that it covers on the screen.
function fitPixels(canvas) {
  const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((x) => Math.round(x * devicePixelRatio) || 1);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
}
