// Two passes: dots into a texture, and that texture to the screen, darkened at steps in depth.

/** What the fourth byte of a point's colour says. */
export const HIDDEN = 0;
export const PLAIN = 128;
export const IN_FRONT = 255;

/** The depth buffer holds logarithms, over this many doublings each side of the target. */
const DOUBLINGS = "24.0";

export const DOTS = {
  vertex: `#version 300 es
    layout(location = 0) in vec3 position;
    layout(location = 1) in vec4 paint;
    uniform vec3 target;
    uniform mat3 axes;
    uniform float targetDepth;
    uniform vec2 focal;
    // A dot's diameter in pixels: at a depth of one metre, at least, and at most.
    uniform vec3 diameter;
    out vec3 color;

    void main() {
      vec3 seen = (position - target) * axes;
      float depth = seen.z + targetDepth;
      color = paint.rgb;
      gl_PointSize = clamp(diameter.x / depth, diameter.y, diameter.z);
      if (paint.a == 0.0 || depth <= 0.0) {
        gl_Position = vec4(2.0, 2.0, 2.0, 1.0);
        return;
      }
      float order = log2(depth / targetDepth);
      if (paint.a == 1.0) {
        order -= 6.0;
        gl_PointSize = max(gl_PointSize, 1.6 * diameter.y);
      }
      gl_Position = vec4(seen.xy * focal / depth, order / ${DOUBLINGS}, 1.0);
    }`,
  fragment: `#version 300 es
    precision mediump float;
    in vec3 color;
    out vec4 pixel;

    void main() {
      if (length(gl_PointCoord - 0.5) > 0.55) discard;
      pixel = vec4(color, 1.0);
    }`,
};

export const SHADING = {
  vertex: `#version 300 es
    void main() {
      // One triangle that covers the screen.
      gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
    }`,
  fragment: `#version 300 es
    precision highp float;
    uniform sampler2D colors;
    uniform highp sampler2D depths;
    uniform int radius;
    uniform float strength;
    out vec4 pixel;

    float depthAt(ivec2 place) {
      return texelFetch(depths, clamp(place, ivec2(0), textureSize(depths, 0) - 1), 0).r;
    }

    void main() {
      ivec2 here = ivec2(gl_FragCoord.xy);
      float depth = depthAt(here);
      vec4 nearby = vec4(
        depthAt(here + ivec2(radius, 0)), depthAt(here - ivec2(radius, 0)),
        depthAt(here + ivec2(0, radius)), depthAt(here - ivec2(0, radius)));
      float behind = dot(max(depth - nearby, 0.0), vec4(0.25)) * 2.0 * ${DOUBLINGS};
      float light = depth == 1.0 ? 1.0 : mix(0.35, 1.0, exp(-strength * behind));
      pixel = vec4(texelFetch(colors, here, 0).rgb * light, 1.0);
    }`,
};
