// One photo, dropped on the page or in the server's folder, and the marks made on it.

import { request, upload } from "./server.js";

export class Photo {
  /** Each is {kind: "keep", "drop" or "box", at: its numbers}, in the order in which they were made. */
  marks = [];

  /** It has a `file`, or its `number` in the folder. */
  constructor({ name, file, number, score, saved = false }) {
    Object.assign(this, { name, file, number, score, saved });
  }

  /** A later click replaces one on the same pixel, and a later box the box. */
  get standing() {
    const latest = new Map(this.marks.map((mark) => [mark.kind === "box" ? "box" : String(mark.at), mark]));
    return [...latest.values()];
  }

  async send(path, more = [], marks = this.standing) {
    if (!this.file) {
      const response = await request(`api/page/album/${this.number}`);
      this.file = new File([await response.blob()], this.name);
    }
    return upload(path, this.file, [...marks.map(({ kind, at }) => [kind, at.join(",")]), ...more]);
  }

  /** A photo of the folder can be fetched again. */
  release() {
    if (this.number !== undefined) this.file = undefined;
  }
}
