// The picture at 10,000 resources. The test answers for the state, since recording so many takes
// long; `scripts/web bench` does that.

import assert from "node:assert/strict";
import { after, test } from "node:test";
import type { PlannedChange, Resource } from "../src/api/types";
import { launch, reads, visit } from "./support/browser";
import { Root } from "./support/root";
import { SHAPES } from "./support/shapes";

const SIZE = 10_000;
const CHANGED = 7_770;

const root = new Root("empty");
root.write("main.cue", "package main\n");
const url = await root.serve();
const browser = await launch();
after(async () => {
  await browser.close();
  root.remove();
});

test("in any shape the picture is bounded, and leads to a plan's one change", () =>
  visit(browser, url, async (page) => {
    for (const [name, { path, needs }] of Object.entries(SHAPES)) {
      const addr = (n: number) => path(n).join(".");
      const all = Array.from({ length: SIZE }, (_, n) => n);
      const facts = { type: "local_file", mode: "managed" };
      const resources = all.map(
        (n): Resource => ({
          ...facts,
          addr: addr(n),
          provider: "",
          marks: [],
          dependencies: needs(n).map(addr),
        }),
      );
      const at = addr(CHANGED);
      const change: PlannedChange = {
        ...facts,
        addr: at,
        listed: at,
        record: at,
        action: "delete",
        moves: false,
        dependencies: [],
      };
      const reached = new Set([CHANGED]);
      for (const n of all) if (needs(n).some((need) => reached.has(need))) reached.add(n);
      await page.route(/api\/resources/, (route) => route.fulfill({ json: resources }));
      await page.route(/api\/overlay/, (route) => route.fulfill({ json: [change] }));
      await page.goto(new URL(`/?view=picture&plan=file:${name}`, url).href);

      const figure = (number: number) => number.toLocaleString("en");
      await reads(
        page.locator(".legend .chip"),
        "1 to delete",
        ...(reached.size > 1 ? [`${figure(reached.size - 1)} downstream`] : []),
        `${figure(SIZE - reached.size)} out of reach`,
      );
      const press = async (text: string) => {
        await page.locator(".node [aria-expanded=false]", { hasText: text }).last().press("Enter");
        const boxes = await page
          .locator(".node:not(.frame)")
          .evaluateAll((all) => all.map((box) => box.getBoundingClientRect().toJSON() as DOMRect));
        assert.ok((await page.locator(".node").count()) <= 120, name);
        const meet = (a: DOMRect, b: DOMRect) =>
          a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
        assert.ok(
          boxes.every((box) => boxes.every((other) => box === other || !meet(box, other))),
          name,
        );
      };
      await page.locator(".node", { hasText: "to delete" }).waitFor();
      while ((await page.locator(".node > a", { hasText: "to delete" }).count()) === 0)
        await press("1 to delete");
      await reads(page.locator(".node.bad"), `f${CHANGED} local_file to delete`);
      for (let presses = 0; presses < 4; presses++) await press("resources");
    }
  }));
