// Opens a page and prints, as JSON, the milliseconds until its graph is painted and those of the median zoom.

import { fileUrl, launch, newTab, settled } from "../../../tests/browser/browser.js";

/** In the page: each time is taken once the frame that shows the result has been painted. */
function addStopwatch() {
  const nextFrame = () => new Promise(requestAnimationFrame);
  const afterFrame = () => new Promise((done) => setTimeout(() => done(performance.now())));
  window.painted = new Promise((done) => {
    const look = () => document.body?.ariaBusy === "false" && done(nextFrame().then(afterFrame));
    new MutationObserver(look).observe(document, { subtree: true, attributeFilter: ["aria-busy"] });
  });
  window.timeZoom = async (across, up) => {
    const canvas = document.getElementById("graph-canvas");
    const { left, bottom, width, height } = canvas.getBoundingClientRect();
    const before = location.hash;
    await nextFrame();
    const start = performance.now();
    canvas.dispatchEvent(new MouseEvent("click", { clientX: left + across * width, clientY: bottom - up * height }));
    const end = await afterFrame();
    return location.hash === before ? [] : [end - start];
  };
}

const browser = await launch();
const { tab, faults } = await newTab(browser);
await tab.addInitScript(addStopwatch);
await tab.goto(fileUrl(process.argv[2]));
const paint = await tab.evaluate(() => window.painted);
const zooms = [];
for (const across of [0.1, 0.3, 0.5, 0.7, 0.9]) {
  for (const up of [0.2, 0.3, 0.4]) {
    await settled(tab);
    zooms.push(...(await tab.evaluate((point) => window.timeZoom(...point), [across, up])));
  }
  await tab.keyboard.press("Escape");
}
await browser.close();
if (faults.length > 0) throw new Error(faults.join("\n"));
console.log(JSON.stringify({ paint, zoom: zooms.sort((a, b) => a - b)[zooms.length >> 1] }));
