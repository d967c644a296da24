// Everything is an instance of a mesh, with a position, a turn, a scale, a colour, and the frame that carries it.

const VERTEX_SHADER = `#version 300 es
layout(location = 0) in vec3 vertex;
layout(location = 1) in vec3 vertexNormal;
layout(location = 2) in vec3 position;
layout(location = 3) in vec4 turn;
layout(location = 4) in vec3 scale;
layout(location = 5) in vec4 color;
layout(location = 6) in float frame;
uniform mat4 projection;
flat out float carrier;
out vec3 point, normal;
out vec2 onPlane;
out vec4 tint;

vec3 rotate(vec4 q, vec3 p) { return p + 2.0 * cross(q.xyz, cross(q.xyz, p) + q.w * p); }

void main() {
  point = position + rotate(turn, vertex * scale);
  normal = normalize(rotate(turn, vertexNormal / scale));
  onPlane = rotate(vec4(-turn.xyz, turn.w), point).xy;
  tint = color;
  carrier = frame;
  gl_Position = projection * vec4(point, 1.0);
}`;

const DEPTH_SHADER = `#version 300 es
void main() {}`;

// For each pixel, the bits of four floats: the point that is seen there, and 1 more than its frame.
const PICK_SHADER = `#version 300 es
precision highp float;
precision highp int;
in vec3 point;
flat in float carrier;
out uvec4 result;
void main() { result = floatBitsToUint(vec4(point, carrier + 1.0)); }`;

const LIGHTING = `#version 300 es
precision highp float;
in vec3 point, normal;
in vec2 onPlane;
in vec4 tint;
uniform highp sampler2DShadow shadows;
uniform mat4 toSun;
uniform vec3 sun, eye, target;
uniform float texel, opacity, cell, horizon;
out vec4 result;

// The share of the sun that is seen from here. Looking from just off the surface keeps it from shading itself.
float sunlight(vec3 n) {
  vec3 seen = (toSun * vec4(point + 3.0 * texel * n, 1.0)).xyz;
  float edge = smoothstep(0.85, 1.0, max(abs(seen.x), abs(seen.y))), sum = 0.0;
  vec2 spacing = 1.3 / vec2(textureSize(shadows, 0));
  vec3 at = vec3(0.5 * seen.xy + 0.5, min(0.5 * seen.z + 0.4999, 1.0));
  for (int x = -1; x <= 1; x++)
    for (int y = -1; y <= 1; y++) sum += texture(shadows, at + vec3(vec2(x, y) * spacing, 0.0));
  return mix(sum / 9.0, 1.0, edge);
}
`;

const SOLID_SHADER = `${LIGHTING}
void main() {
  vec3 n = normalize(gl_FrontFacing ? normal : -normal), view = normalize(eye - point);
  float direct = max(dot(n, sun), 0.0) * sunlight(n);
  float ambient = 0.22 + 0.1 * n.z + 0.24 * max(dot(n, view), 0.0);
  float gloss = 0.25 * direct * pow(max(dot(n, normalize(sun + view)), 0.0), 48.0);
  vec3 light = (pow(tint.rgb, vec3(2.2)) + 0.015) * (ambient + 0.56 * direct) + gloss;
  result = vec4(pow(light, vec3(1.0 / 2.2)), tint.a * opacity);
}`;

const GROUND_SHADER = `${LIGHTING}
// Lines one pixel wide, which fade where they would crowd.
float lines(float spacing) {
  vec2 cells = onPlane / spacing, pixel = fwidth(cells);
  vec2 near = (1.0 - min(abs(fract(cells - 0.5) - 0.5) / pixel, 1.0)) * (1.0 - smoothstep(0.03, 0.25, pixel));
  return max(near.x, near.y);
}

void main() {
  float grid = max(0.5 * lines(cell), max(lines(10.0 * cell), lines(100.0 * cell)));
  vec3 color = tint.rgb * (1.0 - 0.2 * grid) * (0.8 + 0.26 * sunlight(normal));
  vec3 away = point - target - dot(point - target, normal) * normal;
  result = vec4(color, 1.0 - smoothstep(0.08, 1.0, length(away) / horizon));
}`;
