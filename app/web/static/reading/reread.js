// Reading a file again with other options, and asking for it if it is gone or has changed.

import { box, el, fill, reveal } from "../dom.js";
import { problem, reporting } from "../messages.js";
import { readingOptions } from "./options.js";
import { upload } from "./upload.js";

const ASK = "Choose the file and read it again";

/** `file` may be missing. `previous` and `base` are as for `upload`. */
export function rereading({ file, options, sheets, previous, base }) {
  const status = box("status");
  const picker = el("input", { type: "file", hidden: true });
  let wanted = options;

  const attempt = reporting(status, "Reading…", () =>
    upload(file, wanted, { previous, base }).catch((error) => {
      if (error.code === "file_changed") {
        file = null;
        fill(controls.press, ASK);
        reveal(controls.press);
      }
      return problem(error, controls.offers);
    }),
  );
  picker.onchange = () => {
    if (!picker.files.length) return;
    [file] = picker.files;
    picker.value = "";
    fill(controls.press, "Read again");
    attempt();
  };
  function read(chosen) {
    wanted = chosen;
    fill(status);
    if (file) return attempt();
    reveal(controls.press);
    picker.click();
  }
  const controls = readingOptions({ values: options, sheets, read, action: file ? "Read again" : ASK });
  return { node: box("", controls.node, picker, status), offers: controls.offers };
}

/** Read a file for the first time. One that is refused may yet be read, so that gives the nodes to try with. */
export const firstReading = (file, how = {}) =>
  upload(file, {}, how).catch((error) => {
    if (error.status !== 422) throw error;
    const { node, offers } = rereading({ file, options: {}, sheets: error.facts.sheets, ...how });
    return [problem(error, offers), node];
  });
