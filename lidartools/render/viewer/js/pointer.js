// Mouse, trackpad and touch, as moves of the camera.

const CLICK_PIXELS = 4;
const WHEEL_LINE_PIXELS = 30;

/**
 * `actions` has `locate(event)`, which gives an event's place in its pane, and is told of each
 * `moved()`, `clicked(event)` and `doubleClicked(event)`.
 */
export function followPointer(canvas, camera, actions) {
  const pressed = new Map();
  let travelled = 0;

  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    travelled = pressed.size ? Infinity : 0;
    pressed.set(event.pointerId, event);
  });

  canvas.addEventListener("pointermove", (event) => {
    const before = pressed.get(event.pointerId);
    if (!before) return;
    pressed.set(event.pointerId, event);
    const [right, up] = [event.clientX - before.clientX, before.clientY - event.clientY];
    travelled += Math.hypot(right, up);
    if (travelled <= CLICK_PIXELS) return;
    const otherFinger = [...pressed.values()].find((other) => other !== event);
    if (otherFinger) {
      camera.pan(right / 2, up / 2);
      camera.zoom(apart(before, otherFinger) / apart(event, otherFinger));
    } else if (event.buttons !== 1 || event.shiftKey || event.ctrlKey || event.metaKey) {
      camera.pan(right, up);
    } else {
      camera.orbit(right, up);
    }
    actions.moved();
  });

  canvas.addEventListener("pointerup", (event) => {
    const wasPressed = pressed.delete(event.pointerId);
    if (wasPressed && event.button === 0 && travelled <= CLICK_PIXELS) actions.clicked(event);
  });
  canvas.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId));
  canvas.addEventListener("dblclick", actions.doubleClicked);
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  const onWheel = (event) => {
    event.preventDefault();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : WHEEL_LINE_PIXELS;
    const [across, down] = [event.deltaX * pixels, event.deltaY * pixels];
    if (event.shiftKey) {
      camera.pan(-across, down);
    } else {
      // A pinch on a trackpad arrives as a wheel with Ctrl, in much smaller steps.
      const amount = down * (event.ctrlKey ? 0.01 : 0.002);
      camera.zoom(Math.exp(Math.max(-0.5, Math.min(0.5, amount))), actions.locate(event));
    }
    actions.moved();
  };
  canvas.addEventListener("wheel", onWheel, { passive: false });
}

function apart(a, b) {
  return Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY) || 1;
}
