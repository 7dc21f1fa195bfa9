// Uses the HTML page as a person does, and reads back what it shows.

import assert from "node:assert/strict";
import { settled } from "./browser.js";
import { numberIn, openFile } from "./support.js";

const ROW_HEIGHT = 18;

export async function openPage(t, name, fragment = "", options = {}) {
  const tab = await openFile(t, name, fragment && `#${fragment}`, options);
  await settled(tab);
  await nextFrame(tab);
  return new Viewer(tab);
}

/** The page learns of new sizes only as a frame is drawn, after that frame's callbacks. */
function nextFrame(tab) {
  return tab.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));
}

class Viewer {
  constructor(tab) {
    this.tab = tab;
  }

  text(selector) {
    return this.tab.textContent(selector);
  }

  /** The weight of the zoomed box. */
  async shown() {
    return numberIn(await this.text("#shown"));
  }

  crumbs() {
    return this.tab.locator("#breadcrumb > *").allTextContents();
  }

  inUrl(key) {
    return this.tab.evaluate((name) => new URLSearchParams(location.hash.slice(1)).get(name), key);
  }

  async press(...keys) {
    for (const key of keys) await this.tab.keyboard.press(key);
  }

  async resize(size) {
    await this.tab.setViewportSize(size);
    await this.tab.waitForFunction((width) => innerWidth === width, size.width);
    await nextFrame(this.tab);
    await settled(this.tab);
  }

  back() {
    return this.tab.evaluate(() => new Promise((done) => (addEventListener("popstate", done), history.back())));
  }

  /** The id of the part that has the focus, and the title of what has it there. */
  focused() {
    return this.tab.evaluate(() =>
      `${document.activeElement.closest("[id]")?.id} ${document.activeElement.title}`.trim(),
    );
  }

  /** `across` goes from 0 to 1. The graph must grow upwards, and must not be scrolled. */
  async hover(depth, across) {
    const { x, y, width, height } = await this.tab.locator("#graph-canvas").boundingBox();
    await this.tab.mouse.move(x + across * width, y + height - (depth + 0.5) * ROW_HEIGHT);
  }

  async click(depth, across) {
    await this.hover(depth, across);
    await this.tab.mouse.down();
    await this.tab.mouse.up();
  }

  /** The colour of the upper edge of a box, where no label is. */
  colorAt(depth, across) {
    return this.tab.$eval(
      "#graph-canvas",
      (canvas, [up, right]) => {
        const y = canvas.height - up * devicePixelRatio;
        return [...canvas.getContext("2d").getImageData(canvas.width * right, y, 1, 1).data];
      },
      [(depth + 1) * ROW_HEIGHT - 3, across],
    );
  }

  /** Drags over the timeline, between two fractions of its width. */
  async drag(from, to) {
    const { x, y, width, height } = await this.tab.locator("#time-canvas").boundingBox();
    await this.tab.mouse.move(x + from * width, y + height / 4);
    await this.tab.mouse.down();
    await this.tab.mouse.move(x + to * width, y + height / 2, { steps: 3 });
    await this.tab.mouse.up();
  }

  /** The flags that select on the command line the span that the URL has under `key`. */
  async spanFlags(key) {
    const [since, until] = (await this.inUrl(key)).split("-");
    return ["--since", `${since}s`, "--until", `${until}s`];
  }

  /** The name, the places, and each row's cells by its label. */
  tooltip() {
    return this.tab.$eval("#tooltip:not([hidden])", (tooltip) => {
      const texts = (elements) => [...elements].map((each) => each.textContent);
      const rows = [...tooltip.querySelectorAll("tr")].map((row) => texts(row.cells));
      const [name, ...places] = texts(tooltip.querySelectorAll("div"));
      return { name, places, ...Object.fromEntries(rows.map(([label, ...cells]) => [label, cells])) };
    });
  }

  /** Each function of a table, with the text, title and class of its cells. */
  async rows(id = "function-rows") {
    await settled(this.tab);
    return this.tab.$$eval(`#${id} tr[data-name]`, (rows) =>
      rows.map((row) => ({
        name: row.lastChild.textContent,
        cells: [...row.cells].map(({ textContent, title, className }) => ({ text: textContent, title, className })),
      })),
    );
  }

  /** The total, and every function's self and total in the same order, are those of `prof report --json`. */
  async agreesWith(report) {
    const rows = (await this.rows()).map(({ name, cells }) => [
      name,
      numberIn(cells[0].title),
      numberIn(cells[1].title),
    ]);
    assert.deepEqual(
      rows,
      report.rows.map(({ name, self, total }) => [name, self, total]),
    );
    assert.equal(await this.shown(), report.total);
  }

  /** Every function's changes, and whether noise explains them, are those of `prof diff --json`. */
  async agreesWithDiff(diff) {
    const seen = ({ text, title }) => [Number(text.replace("−", "-")), title.includes("within noise")];
    const expected = (change) => [Number(change.points.toFixed(2)) + 0, change.beyond_noise === false];
    assert.deepEqual(
      Object.fromEntries((await this.rows()).map(({ name, cells }) => [name, [seen(cells[0]), seen(cells[1])]])),
      Object.fromEntries(diff.rows.map(({ name, self, total }) => [name, [expected(self), expected(total)]])),
    );
  }
}
