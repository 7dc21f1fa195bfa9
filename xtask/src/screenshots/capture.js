// Takes the pictures. Usage: capture.js PAGE.html GRAPH.svg TOP.html FOLDER

import { join } from "node:path";
import { fileUrl, launch, newTab, settled } from "../../../tests/browser/browser.js";

const [page, graph, top, folder] = process.argv.slice(2);
const browser = await launch();

async function capture(name, url, options, prepare) {
  const { tab, faults } = await newTab(browser, { deviceScaleFactor: 2, ...options });
  await tab.goto(url);
  await prepare(tab);
  await tab.screenshot({ path: join(folder, name) });
  if (faults.length > 0) throw new Error(faults.join("\n"));
}

const viewport = { width: 1440, height: 900 };
// No tooltip is open in any of them, since it would show where the server is installed.
await capture("viewer.png", fileUrl(page, "#range=10-13"), { viewport, colorScheme: "dark" }, async (tab) => {
  await settled(tab);
  await tab.locator("#function-rows tr").first().click();
  await settled(tab);
});
await capture("viewer-diff.png", fileUrl(page, "#range=10-13&baseline=2-8&plot=heat"), { viewport }, settled);
await capture("flamegraph.png", fileUrl(graph), { viewport }, async (tab) => {
  const height = Number(await tab.getAttribute(":root", "height"));
  await tab.setViewportSize({ width: 1200, height });
  await tab.reload();
});
await capture("top.png", fileUrl(top), { viewport }, async (tab) => {
  const { width, height } = await tab.locator("pre").boundingBox();
  await tab.setViewportSize({ width: Math.floor(width), height: Math.floor(height) });
  await tab.addStyleTag({ content: "html { overflow: hidden }" });
});
await browser.close();
