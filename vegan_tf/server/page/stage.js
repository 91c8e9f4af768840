// The picture: its zoom, its marks, and where a click or the keyboard's pointer lands.

const [stage, picture, marks, pointer] = ["stage", "picture", "marks", "pointer"].map((id) => document.getElementById(id));
const MOST_ZOOM = 32;

let size = [1, 1];
let zoom = 1;
let pointed = [0, 0];

function place(element, [x, y]) {
  element.style.left = `${(100 * x) / size[0]}%`;
  element.style.top = `${(100 * y) / size[1]}%`;
}

function within(point) {
  return point.map((at, axis) => Math.min(Math.max(Math.floor(at), 0), size[axis] - 1));
}

/** `by` multiplies the zoom, and 0 fits the photo. What lies at `around`, in the window, stays there. */
export function zoomBy(by, around) {
  const frame = stage.getBoundingClientRect();
  const [x, y] = around ?? [frame.left + frame.width / 2, frame.top + frame.height / 2];
  const before = picture.getBoundingClientRect();
  zoom = Math.min(Math.max(zoom * by, 1), MOST_ZOOM);
  const scale = zoom * Math.min((frame.width - 16) / size[0], (frame.height - 16) / size[1]);
  picture.style.width = `${size[0] * scale}px`;
  picture.style.height = `${size[1] * scale}px`;
  const after = picture.getBoundingClientRect();
  stage.scrollBy(
    after.left + ((x - before.left) * after.width) / before.width - x,
    after.top + ((y - before.top) * after.height) / before.height - y,
  );
}

/** For a photo of this width and height, or with none, for no photo. */
export function showPhoto(photoSize) {
  picture.hidden = !photoSize;
  if (!photoSize) return;
  size = photoSize;
  place(pointer, (pointed = size.map((side) => side / 2)));
  zoomBy(0);
}

export function showMarks(all) {
  const drawn = all.map(({ kind, at }) => {
    const mark = document.createElement("div");
    mark.className = kind;
    place(mark, kind === "box" ? at : at.map((number) => number + 0.5));
    if (kind === "box") {
      mark.style.width = `${(100 * (at[2] - at[0])) / size[0]}%`;
      mark.style.height = `${(100 * (at[3] - at[1])) / size[1]}%`;
    }
    return mark;
  });
  marks.replaceChildren(...drawn);
}

/** Calls `act(point, opposite)` for each click, with the point in the photo's pixels. */
export function onClick(act) {
  const clicked = (event) => {
    event.preventDefault();
    const { left, top, width, height } = picture.getBoundingClientRect();
    pointed = within([((event.clientX - left) / width) * size[0], ((event.clientY - top) / height) * size[1]]);
    place(pointer, pointed);
    act(pointed, event.type === "contextmenu" || event.shiftKey);
  };
  picture.addEventListener("click", clicked);
  picture.addEventListener("contextmenu", clicked);
  stage.addEventListener("keydown", (event) => {
    const way = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (picture.hidden || !(way || event.key === "Enter" || event.key === " ")) return;
    event.preventDefault();
    if (!way) return act(within(pointed), event.shiftKey);
    const step = Math.max(Math.round(Math.max(...size) / zoom / (event.shiftKey ? 200 : 40)), 1);
    place(pointer, (pointed = within(pointed.map((at, axis) => at + way[axis] * step))));
    pointer.scrollIntoView({ block: "nearest", inline: "nearest" });
  });
}

// A pinch on a touchpad comes as a wheel with Ctrl.
stage.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoomBy(Math.exp(-Math.max(Math.min(event.deltaY, 30), -30) / 100), [event.clientX, event.clientY]);
});
new ResizeObserver(() => zoomBy(1)).observe(stage, { box: "border-box" });
