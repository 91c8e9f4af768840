// The list of photos: those that were dropped, and then the folder's, least certain first.

import { Photo } from "./photo.js";
import { request } from "./server.js";

const list = document.getElementById("photos");
const progress = document.getElementById("progress");
const dropped = [];
const ofFolder = new Map();
const rows = new Map();
let listed = [];
let choose;

export const photos = () => [...dropped, ...listed];

function rowOf(photo) {
  if (!rows.has(photo)) {
    const [row, button, name, note] = ["li", "button", "bdi", "span"].map((tag) => document.createElement(tag));
    name.textContent = button.title = photo.name;
    button.onclick = () => choose(photo);
    button.append(name, note);
    row.append(button);
    rows.set(photo, { row, button, note });
  }
  return rows.get(photo);
}

export function showList(current) {
  const wanted = photos().map((photo) => {
    const { row, button, note } = rowOf(photo);
    note.textContent = `${photo.saved ? "saved · " : ""}${photo.score?.toFixed(2) ?? ""}`;
    if (current) button.setAttribute("aria-current", photo === current);
    return row;
  });
  if (wanted.some((row, index) => row !== list.children[index])) {
    const focused = document.activeElement;
    list.replaceChildren(...wanted);
    focused?.focus({ preventScroll: true });
  }
}

export function reveal(photo) {
  rowOf(photo).row.scrollIntoView({ block: "nearest", inline: "nearest" });
}

export function addFiles(files) {
  const added = [...files].map((file) => new Photo({ name: file.name, file }));
  dropped.push(...added);
  if (added.length) choose(added[0]);
}

/** Keeps the list up to date until the folder is scored, and gives its least certain photo that is not saved. */
export async function followFolder(onChoice) {
  choose = onChoice;
  for (;;) {
    const { photos: scored, scored: done, total } = await (await request("api/page/album")).json();
    for (const entry of scored) if (!ofFolder.has(entry.number)) ofFolder.set(entry.number, new Photo(entry));
    listed = scored.map(({ number }) => ofFolder.get(number));
    const count = listed.length < total ? `${listed.length} of ${total}` : total;
    progress.hidden = !total;
    progress.textContent = done < total ? `Scoring the folder: ${done} of ${total}` : `${count} photos, least certain first`;
    showList();
    if (done === total) return listed.find((photo) => !photo.saved);
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}
