// Whatever users write stays text.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import { eventually, launch, option, visit } from "./support/browser";
import { Root } from "./support/root";

const markup = (where: string) => `<img data-${where} src=x onerror=alert(1)><b>`;
const quoted = (where: string) => JSON.stringify(markup(where));

const root = new Root("markup");
const browser = await launch();
after(async () => {
  await browser.close();
  root.remove();
});

root.write(
  "main.cue",
  `package main

import (
	"pravo.dev/pravo"
	"pravo.dev/providers/hashicorp/local"
)

$disk: local.#Provider
files: ${quoted("address")}: $disk.#Resource.local_file & {filename: "a", content: ${quoted("value")}}
shown: pravo.#Output & {value: ${quoted("output")}}
loud: pravo.#Policy & {
	description: ${quoted("description")}
	level:       "warn"
	waivers: [{addr: "nothing", until: "never", reason: ${quoted("waiver")}}]
	rule: changes: [...{writes: bool, if writes {error(${quoted("message")})}}]
}
`,
);
root.seal();
root.run("apply --auto-approve --reason", { more: [markup("reason")] });
root.edit("main.cue", '"a"', '"b\\u202egpj.exe"');
root.run("plan --out", { more: [markup("file")] });
const url = await root.serve();

const VIEWS = {
  o: ["description", "waiver", "message"],
  s: ["message", "address", "file"],
  r: ["address", "output"],
  p: ["file", "address", "message"],
  l: ["reason", "address"],
};

test("markup in any place is shown, and makes no element", () =>
  visit(browser, url, async (page) => {
    const shows = async (text: string) => {
      await page.getByText(text).first().waitFor();
      assert.equal(await page.locator("main img, main b").count(), 0);
    };
    await page.getByRole("heading", { name: "Policies" }).waitFor();
    for (const [key, places] of Object.entries(VIEWS)) {
      await page.keyboard.press(key);
      await page.locator(`[aria-current][aria-keyshortcuts=${key}]`).waitFor();
      for (const place of places) await shows(markup(place));
    }
    await option(page, "Apply: 1 added").click();
    await shows(markup("reason"));
    await page.keyboard.press("r");
    await option(page, "local_file").click();
    await shows(markup("value"));

    await page.goto(new URL(`/?pol=${encodeURIComponent(markup("link"))}`, url).href);
    await shows(markup("link"));
  }));

test("a character that would turn text around is spelt out", () =>
  visit(browser, `${url}&view=plans`, (page) =>
    eventually(async () => assert.match(await page.innerText("main"), /"b\\u202egpj.exe"/)),
  ));
