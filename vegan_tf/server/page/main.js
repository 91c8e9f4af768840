// What the buttons and keys do.

import { addFiles, followFolder, photos, reveal, showList } from "./list.js";
import { onClick, showMarks, showPhoto, zoomBy } from "./stage.js";

const $ = (id) => document.getElementById(id);
const TOOLS = ["keep", "drop", "box"];

let current = null;
let shown = null; // the photo on the stage, which follows `current` once that has loaded
let tool = "keep";
let corner = null;
let stale = false;
let drawing = false;

function say(text, failed = false) {
  $("status").textContent = text;
  $("status").classList.toggle("failed", failed);
}

function showControls() {
  const ready = current && shown === current;
  $("download").disabled = $("save").disabled = !ready;
  $("undo").disabled = !(current?.marks.length || corner);
  if (ready) showMarks([...current.standing, ...(corner ? [{ kind: "corner", at: corner }] : [])]);
  showList(current);
}

async function setImage(id, blob) {
  URL.revokeObjectURL($(id).src);
  $(id).src = URL.createObjectURL(blob);
  await $(id).decode();
}

async function draw(photo) {
  const original = shown === photo ? null : await (await photo.send("api/page/photo", [], [])).blob();
  const response = await photo.send("api/page/cutout");
  const cutout = await response.blob();
  photo.score = Number(response.headers.get("X-Score"));
  if (photo !== current) return;
  await Promise.all([setImage("cutout", cutout), original && setImage("photo", original)]);
  if (photo !== current) return;
  if (original) showPhoto(response.headers.get("X-Photo-Size").split("x").map(Number));
  shown = photo;
  say(`${photo.name}: score ${photo.score.toFixed(2)}`);
}

/** One request at a time: clicks that come meanwhile are sent together. */
async function refresh() {
  stale = true;
  showControls();
  if (drawing) return;
  $("stage").ariaBusy = drawing = true;
  while (stale) {
    const photo = current;
    stale = false;
    await draw(photo).catch((error) => say(`${photo.name}: ${error.message}`, true));
  }
  $("stage").ariaBusy = drawing = false;
  showControls();
}

function choose(photo) {
  if (!photo) return;
  if (photo !== current) {
    current?.release();
    [current, shown, corner] = [photo, null, null];
    $("empty").hidden = true;
    showPhoto(null);
    say(`${photo.name}: segmenting…`);
  }
  refresh();
  reveal(photo);
}

function setTool(name) {
  [tool, corner] = [name, null];
  for (const id of TOOLS) $(id).ariaPressed = id === name;
  showControls();
}

function mark(point, opposite) {
  if (tool !== "box") {
    current.marks.push({ kind: (tool === "keep") !== opposite ? "keep" : "drop", at: point });
  } else if (corner) {
    const ends = (pick, more) => point.map((at, axis) => pick(at, corner[axis]) + more);
    current.marks.push({ kind: "box", at: [...ends(Math.min, 0), ...ends(Math.max, 1)] });
    setTool("keep");
  } else {
    corner = point;
    say("Click the opposite corner.");
    return showControls();
  }
  current.saved = false;
  refresh();
}

function undo() {
  if (corner) return setTool("box");
  current.marks.pop();
  current.saved = false;
  refresh();
}

async function download() {
  const photo = current;
  const ground = $("ground").value === "colour" ? [["background", $("colour").value]] : [];
  const blob = await (await photo.send("api/segment", ground)).blob();
  const link = document.createElement("a");
  const stem = photo.name.split("/").pop().replace(/\.[^.]*$/, "");
  link.download = `${stem}-${ground.length ? "edit" : "cutout"}.${blob.type === "image/jpeg" ? "jpg" : "png"}`;
  link.href = URL.createObjectURL(blob);
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

async function save() {
  const photo = current;
  const sent = JSON.stringify(photo.marks);
  const { name } = await (await photo.send("api/page/example")).json();
  photo.saved = sent === JSON.stringify(photo.marks);
  say(`Saved as the example ${name}`);
  showControls();
}

function setGround(ground) {
  $("picture").dataset.ground = $("ground").value = ground;
  $("picture").style.setProperty("--colour", $("colour").value);
}

const fail = (error) => say(error.message, true);
const step = (by) => choose(photos()[photos().indexOf(current) + by]);
const press = (id) => () => $(id).click();
const KEYS = {
  ...{ k: press("keep"), d: press("drop"), b: press("box"), z: press("undo"), s: press("save") },
  ...{ "+": press("in"), "=": press("in"), "-": press("out"), 0: press("fit"), n: () => step(1), p: () => step(-1) },
};

for (const id of TOOLS) $(id).onclick = () => setTool(id);
$("undo").onclick = undo;
$("download").onclick = () => download().catch(fail);
$("save").onclick = () => save().catch(fail);
for (const [id, by] of Object.entries({ in: 1.5, out: 1 / 1.5, fit: 0 })) $(id).onclick = () => zoomBy(by);
$("ground").onchange = () => setGround($("ground").value);
$("colour").oninput = () => setGround("colour");
$("add").onclick = press("files");
$("files").onchange = () => {
  addFiles($("files").files);
  $("files").value = "";
};
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  addFiles(event.dataTransfer.files);
};
document.onkeydown = (event) => {
  const key = event.key.toLowerCase();
  const isBrowsers = event.altKey || ((event.ctrlKey || event.metaKey) && key !== "z");
  if (!Object.hasOwn(KEYS, key) || isBrowsers || event.target.matches("input, select")) return;
  event.preventDefault();
  KEYS[key]();
};
onClick(mark);
setGround($("ground").value);
followFolder(choose).then((first) => current ?? choose(first), fail);
