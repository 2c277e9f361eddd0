// report_page.mjs PACKAGES BROWSER PAGE: uses the HTML report in headless Chromium, by keyboard.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const [packages, executablePath, file] = process.argv.slice(2);
const { chromium } = createRequire(`${packages}/`)("playwright-core");
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage();
const events = [];
page.on("request", (request) => events.push(request.url()));
page.on("pageerror", (error) => events.push(error.message));
await page.goto(pathToFileURL(file).href);

const names = () => page.locator("#grid tbody tr:visible th").allTextContents();
assert.equal((await names())[0], "total");
await page.locator("#grid").getByRole("button", { name: "behavioral" }).press("Enter");
assert.deepEqual((await names()).slice(0, 2), ["discount", "alarm"]);
await page.getByLabel("With a cell").selectOption("gap-unexercised");
await page.getByLabel("Name").pressSequentially("re");
assert.deepEqual(await names(), ["refund"]);

assert.match(await page.locator(".line:has-text('if stock < 0') + .note").textContent(), /if stock >= 0/);
assert.match(await page.locator(".source").textContent(), /<\/script><script>document.title = 1/);
assert.match(await page.title(), /shop\.py/);
const background = () => page.evaluate("getComputedStyle(document.body).backgroundColor");
const light = await background();
await page.emulateMedia({ colorScheme: "dark" });
assert.notEqual(await background(), light);
assert.deepEqual(events, [pathToFileURL(file).href]);
await browser.close();
