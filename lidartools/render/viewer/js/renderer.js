// All the WebGL: one set of positions, drawn in a pane for each set of colours.

import { DOTS, SHADING } from "./shaders.js";

export const BACKGROUND = [33, 38, 43];
const SHADING_STRENGTH = 150;

export class Renderer {
  #gl;
  #dots;
  #shading;
  #positions;
  #colors = [];
  #textures = null;

  constructor(gl) {
    this.#gl = gl;
    this.#dots = link(gl, DOTS);
    this.#shading = link(gl, SHADING);
    this.#positions = gl.createBuffer();
  }

  setPositions(positions) {
    this.#upload(this.#positions, positions);
  }

  /** For each pane, four bytes for each point. */
  setColors(panes) {
    for (const buffer of this.#colors) this.#gl.deleteBuffer(buffer);
    this.#colors = panes.map((colors) => this.#upload(this.#gl.createBuffer(), colors));
  }

  /** `diameter` is as shaders.js has it, in the page's pixels. Every `stride`-th point is drawn. */
  draw(cloud, camera, diameter, shaded, stride) {
    const gl = this.#gl;
    const ratio = gl.canvas.height / camera.size[1];
    this.#drawDots(
      cloud,
      camera,
      diameter.map((pixels) => pixels * ratio),
      stride,
    );

    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.viewport(0, 0, gl.canvas.width, gl.canvas.height);
    gl.disable(gl.DEPTH_TEST);
    const uniform = use(gl, this.#shading);
    gl.uniform1i(uniform("colors"), 0);
    gl.uniform1i(uniform("depths"), 1);
    gl.uniform1i(uniform("radius"), Math.max(1, Math.round(ratio)));
    gl.uniform1f(uniform("strength"), shaded ? SHADING_STRENGTH : 0);
    gl.drawArrays(gl.TRIANGLES, 0, 3);
  }

  #drawDots(cloud, camera, diameter, stride) {
    const gl = this.#gl;
    this.#bindTextures();
    gl.clearColor(...BACKGROUND.map((channel) => channel / 255), 1);
    gl.clear(gl.COLOR_BUFFER_BIT | gl.DEPTH_BUFFER_BIT);
    gl.enable(gl.DEPTH_TEST);

    const uniform = use(gl, this.#dots);
    gl.uniform3fv(
      uniform("target"),
      camera.target.map((value, i) => value - cloud.anchor[i]),
    );
    gl.uniformMatrix3fv(uniform("axes"), false, camera.axes.flat());
    gl.uniform1f(uniform("targetDepth"), camera.distance);
    gl.uniform2fv(
      uniform("focal"),
      camera.size.map((side) => (2 * camera.focal) / side),
    );
    gl.uniform3fv(uniform("diameter"), diameter);

    gl.bindBuffer(gl.ARRAY_BUFFER, this.#positions);
    gl.vertexAttribPointer(0, 3, gl.FLOAT, false, 12 * stride, 0);
    for (const location of [0, 1]) gl.enableVertexAttribArray(location);
    const width = Math.floor(gl.canvas.width / this.#colors.length);
    this.#colors.forEach((colors, pane) => {
      gl.viewport(pane * width, 0, width, gl.canvas.height);
      gl.bindBuffer(gl.ARRAY_BUFFER, colors);
      gl.vertexAttribPointer(1, 4, gl.UNSIGNED_BYTE, true, 4 * stride, 0);
      gl.drawArrays(gl.POINTS, 0, Math.ceil(cloud.count / stride));
    });
    for (const location of [0, 1]) gl.disableVertexAttribArray(location);
  }

  /** The colours and depths that the dots are drawn into, made anew when the canvas changes size. */
  #bindTextures() {
    const gl = this.#gl;
    const { width, height } = gl.canvas;
    const old = this.#textures;
    if (old?.width === width && old?.height === height) {
      gl.bindFramebuffer(gl.FRAMEBUFFER, old.framebuffer);
      return;
    }
    old?.textures.forEach((texture) => gl.deleteTexture(texture));
    const framebuffer = old?.framebuffer ?? gl.createFramebuffer();
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    const kinds = [
      [gl.RGBA8, gl.COLOR_ATTACHMENT0],
      [gl.DEPTH_COMPONENT24, gl.DEPTH_ATTACHMENT],
    ];
    const textures = kinds.map(([format, attachment], unit) => {
      const texture = gl.createTexture();
      gl.activeTexture(gl.TEXTURE0 + unit);
      gl.bindTexture(gl.TEXTURE_2D, texture);
      gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.NEAREST);
      gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MAG_FILTER, gl.NEAREST);
      gl.framebufferTexture2D(gl.FRAMEBUFFER, attachment, gl.TEXTURE_2D, texture, 0);
      return texture;
    });
    this.#textures = { width, height, framebuffer, textures };
  }

  #upload(buffer, values) {
    const gl = this.#gl;
    gl.bindBuffer(gl.ARRAY_BUFFER, buffer);
    gl.bufferData(gl.ARRAY_BUFFER, values, gl.STATIC_DRAW);
    return buffer;
  }
}

function link(gl, { vertex, fragment }) {
  const program = gl.createProgram();
  for (const [type, source] of [
    [gl.VERTEX_SHADER, vertex],
    [gl.FRAGMENT_SHADER, fragment],
  ]) {
    const shader = gl.createShader(type);
    gl.shaderSource(shader, source);
    gl.compileShader(shader);
    gl.attachShader(program, shader);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS))
    throw new Error(gl.getProgramInfoLog(program));
  return program;
}

/** Returns a function that finds the program's uniforms by name. */
function use(gl, program) {
  gl.useProgram(program);
  return (name) => gl.getUniformLocation(program, name);
}
