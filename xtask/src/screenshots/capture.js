// Takes the pictures. Usage: capture.js PAGE.html GRAPH.svg FOLDER

import { join } from "node:path";
import { fileUrl, launch, newTab, settled } from "../../../tests/browser/browser.js";

const [page, graph, folder] = process.argv.slice(2);
const browser = await launch();

async function capture(name, url, options, prepare) {
  const { tab, faults } = await newTab(browser, { deviceScaleFactor: 1.5, ...options });
  await tab.goto(url);
  await prepare(tab);
  await tab.screenshot({ path: join(folder, name) });
  if (faults.length > 0) throw new Error(faults.join("\n"));
}

const viewport = { width: 1440, height: 900 };
await capture("viewer.png", fileUrl(page, "#range=10-13"), { viewport, colorScheme: "dark" }, async (tab) => {
  await settled(tab);
  await tab.keyboard.press("ArrowUp", { delay: 0 });
});
await capture("viewer-diff.png", fileUrl(page, "#range=10-13&baseline=2-8&plot=heat"), { viewport }, settled);
await capture("flamegraph.png", fileUrl(graph), { viewport }, async (tab) => {
  const height = Number(await tab.getAttribute(":root", "height"));
  await tab.setViewportSize({ width: 1200, height });
  await tab.reload();
});
await browser.close();
