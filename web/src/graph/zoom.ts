// Zooming and dragging, on top of a box's own scrolling, which touch and the keyboard already have.
import { useLayoutEffect, useRef, useState } from "preact/hooks";

const TALLEST = 640;
const LARGEST = 2;
/** It opens no smaller than this, even if the whole does not show then. */
const READABLE = 0.45;
const PHONE = { width: 600, scale: 0.75 };
const DRAG_PIXELS = 4;

interface Size {
  width: number;
  height: number;
}

/** If the whole does not show at first, `start` does. */
export function useZoom(content: Size, start?: Size & { x: number; y: number }) {
  const frame = useRef<HTMLDivElement>(null);
  const [room, setRoom] = useState(0);
  const [chosen, choose] = useState<number>();
  // A point of the content, and where in the frame it is to be once the scale has changed.
  const anchor = useRef<{ x: number; y: number; left: number; top: number }>(null);
  const [moves, setMoves] = useState(0);
  useLayoutEffect(() => {
    const measure = () => setRoom(frame.current?.offsetWidth ?? 0);
    measure();
    addEventListener("resize", measure);
    return () => removeEventListener("resize", measure);
  }, []);
  const whole = Math.min(1, room / content.width, TALLEST / content.height);
  const first = Math.max(whole, room < PHONE.width ? PHONE.scale : READABLE);
  const scale = chosen ?? first;
  const height = Math.min(TALLEST, Math.ceil(content.height * first));
  const inset = (at: number) => Math.max(0, (room - content.width * at) / 2);

  useLayoutEffect(() => {
    if (!anchor.current) return;
    const { x, y, left, top } = anchor.current;
    frame.current?.scrollTo(inset(scale) + x * scale - left, y * scale - top);
    anchor.current = null;
  }, [moves]);
  useLayoutEffect(() => {
    if (!start) return;
    const left = (start.x + start.width / 2) * scale - room / 2;
    frame.current?.scrollTo(left, (start.y + start.height / 2) * scale - height / 2);
  }, [room > 0]);
  const move = (to: number, x: number, y: number, left = room / 2, top = height / 2) => {
    anchor.current = { x, y, left, top };
    choose(Math.min(LARGEST, Math.max(whole, to)));
    setMoves((count) => count + 1);
  };
  const zoomBy = (factor: number, left = room / 2, top = height / 2) => {
    const { scrollLeft = 0, scrollTop = 0 } = frame.current ?? {};
    const x = (scrollLeft + left - inset(scale)) / scale;
    move(scale * factor, x, (scrollTop + top) / scale, left, top);
  };

  const dragged = useRef(0);
  const events = {
    // A pinch on a touchpad comes as a wheel with Ctrl.
    onWheel(event: WheelEvent) {
      if (!frame.current || !(event.ctrlKey || event.metaKey)) return;
      event.preventDefault();
      const { left, top } = frame.current.getBoundingClientRect();
      const step = Math.max(-30, Math.min(30, event.deltaY));
      zoomBy(Math.exp(-step / 150), event.clientX - left, event.clientY - top);
    },
    onPointerDown() {
      dragged.current = 0;
    },
    onPointerMove({ pointerType, buttons, movementX, movementY }: PointerEvent) {
      if (pointerType !== "mouse" || buttons !== 1) return;
      dragged.current += Math.hypot(movementX, movementY);
      frame.current?.scrollBy(-movementX, -movementY);
    },
    onClickCapture(event: MouseEvent) {
      if (event.detail > 0 && dragged.current > DRAG_PIXELS) event.preventDefault();
    },
  };
  return {
    frame,
    events,
    scale,
    height,
    inset: inset(scale),
    zoomBy,
    showWhole: () => choose(whole),
    centre: (x: number, y: number) => move(Math.max(scale, 1), x, y),
  };
}
