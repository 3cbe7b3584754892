// Times the page on a large sealed state, as its user meets it. docs/viewer.md gives the method.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import type { Page } from "playwright-core";
import { editor, launch, option, reads, visit, writeRule } from "../tests/support/browser";
import { Root } from "../tests/support/root";
import { FLAT, SHAPES, type Shape } from "../tests/support/shapes";

const SIZE = Number(process.argv[2] ?? 10_000);
const [OPENINGS, EDITS] = [5, 20];

/** A shape's groups are modules. */
function moduleOf({ path }: Shape, n: number): string {
  return path(n)
    .slice(0, -1)
    .map((name) => `module.${name}`)
    .join(".");
}

function addressOf(shape: Shape, n: number): string {
  return [moduleOf(shape, n), `local_file.f${n}`].filter(Boolean).join(".");
}

/** A file as OpenTofu would record it. One in a hundred has another mode. */
function recorded(shape: Shape, n: number) {
  const hash = (algorithm: string, encoding: "hex" | "base64" = "hex") =>
    createHash(algorithm).update(`file ${n}`).digest(encoding);
  const attributes = {
    id: hash("sha1"),
    filename: `out/${n}`,
    file_permission: n % 100 ? "0600" : "0644",
    directory_permission: "0777",
    content: `file ${n}`,
    content_md5: hash("md5"),
    content_sha1: hash("sha1"),
    content_sha256: hash("sha256"),
    content_sha512: hash("sha512"),
    content_base64sha256: hash("sha256", "base64"),
    content_base64sha512: hash("sha512", "base64"),
    ...{ content_base64: null, sensitive_content: null, source: null },
  };
  const dependencies = shape.needs(n).map((need) => addressOf(shape, need));
  return {
    ...{
      mode: "managed",
      type: "local_file",
      name: `f${n}`,
      module: moduleOf(shape, n) || undefined,
    },
    provider: 'provider["registry.terraform.io/hashicorp/local"]',
    instances: [{ schema_version: 0, attributes, dependencies }],
  };
}

/** Imported, since that takes seconds where an apply would take minutes. */
function estate(shape: Shape): Root {
  const root = new Root("estate");
  const resources = Array.from({ length: SIZE }, (_, n) => recorded(shape, n));
  const files = resources.map(
    (_, n) =>
      `${addressOf(shape, n).replaceAll(".", ": ")}: #File & {filename: "out/${n}", content: "file ${n}"}`,
  );
  const head = [
    'package main\n\nimport "pravo.dev/providers/hashicorp/local"\n',
    "$local: local.#Provider\n#File: $local.#Resource.local_file",
  ];
  root.write("main.cue", [...head, ...files].join("\n"));
  root.write("../old.tfstate", JSON.stringify({ version: 4, serial: 1, resources }));
  root.seal();
  root.run("state import-tfstate ../old.tfstate");
  return root;
}

/** By the page's clock: when the first frame that has such an element has been painted. */
function painted(page: Page, selector: string): Promise<number> {
  return page.evaluate(async (selector) => {
    do await new Promise(requestAnimationFrame);
    while (!document.querySelector(selector));
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now();
  }, selector);
}

/** From a key that changes the rule until its verdict has been painted. */
async function timeEdit(page: Page): Promise<number> {
  const watch = await page.evaluateHandle(() => {
    const digest = () => document.querySelector(".editor-pane footer code")?.textContent;
    const before = digest();
    const pressed = new Promise<Event>((resolve) =>
      addEventListener("keydown", resolve, { capture: true, once: true }),
    );
    const took = pressed.then(async ({ timeStamp }) => {
      do await new Promise(requestAnimationFrame);
      while (digest() === before);
      await new Promise((resolve) => setTimeout(resolve));
      return performance.now() - timeStamp;
    });
    return { took };
  });
  await page.keyboard.press("x");
  return watch.evaluate(({ took }) => took);
}

function report(what: string, times: number[]): void {
  const sorted = times.toSorted((a, b) => a - b).map((time) => `${Math.round(time)} ms`);
  console.log(`| ${what} | ${sorted[sorted.length >> 1]} | ${sorted.at(-1)} |`);
}

/** From opening the picture under a plan that deletes one file in a thousand, and from unfolding. */
async function timePicture(name: string, shape: Shape): Promise<void> {
  const root = estate(shape);
  try {
    const resource_changes = Array.from({ length: Math.ceil(SIZE / 1000) }, (_, index) => {
      const { instances, provider, module, ...names } = recorded(shape, index * 1000);
      const change = { actions: ["delete"], before: instances[0]?.attributes, after: null };
      return { ...names, address: addressOf(shape, index * 1000), change };
    });
    const plan = { format_version: "1.2", terraform_version: "1.11.5", resource_changes };
    root.write("plan.json", JSON.stringify(plan));
    const url = await root.serve();
    const [openings, presses]: [number[], number[]] = [[], []];
    for (let round = 0; round < OPENINGS; round++) {
      await visit(browser, `${url}&view=picture&plan=file:plan.json`, async (page) => {
        openings.push(await painted(page, ".node.bad"));
        await reads(page.locator(".legend .note"), `${SIZE.toLocaleString("en")} resources`);
        for (let press = 0; press < EDITS / OPENINGS; press++) presses.push(await timeUnfold(page));
      });
    }
    report(`The picture opens under a plan: ${name}`, openings);
    report(`A group unfolds: ${name}`, presses);
  } finally {
    root.remove();
  }
}

function timeUnfold(page: Page): Promise<number> {
  const group = page.locator(".node [aria-expanded=false]").last();
  return group.evaluate(async (button: HTMLElement) => {
    const began = performance.now();
    button.click();
    do await new Promise(requestAnimationFrame);
    while (button.isConnected && button.ariaExpanded === "false");
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() - began;
  });
}

const root = estate(FLAT);
const browser = await launch();
try {
  console.log(`| With ${SIZE.toLocaleString("en")} resources | Median | Slowest |\n|---|---|---|`);
  const [starts, openings]: [number[], number[]] = [[], []];
  let url = "";
  for (let round = 0; round < OPENINGS; round++) {
    root.stopServers();
    const began = performance.now();
    url = await root.serve();
    starts.push(performance.now() - began);
    await visit(browser, `${url}&view=resources`, async (page) => {
      openings.push(await painted(page, "[role=option]"));
      assert.equal(await page.getByRole("option").first().getAttribute("aria-setsize"), `${SIZE}`);
    });
  }
  report("`pravo serve` prints its address", starts);
  report("The list opens", openings);

  const onChanges = (mode: string) =>
    `changes: [...{type: string, if type == "local_file" {after: file_permission: ${mode}}}]`;
  const few = Math.ceil(SIZE / 100);
  const cases: [string, string, number][] = [
    ["that holds", onChanges('=~"^06"'), 0],
    ["that 1% violate", onChanges('"0600"'), few],
    ["that all violate", onChanges('"0400"'), SIZE],
    ["on `resources` that 1% violate", 'resources: [...{values: file_permission: "0600"}]', few],
  ];
  for (const [name, rule, findings] of cases) {
    await visit(browser, `${url}&ps=1&from=blank`, async (page) => {
      const verdict = findings
        ? ` ${findings.toLocaleString("en")} findings?, .*violated`
        : "holds";
      await writeRule(page, `${rule}\n// `);
      await reads(option(page, "Resources"), new RegExp(`${verdict}$`));
      await editor(page).focus();
      const edits = [];
      for (let round = 0; round < EDITS; round++) edits.push(await timeEdit(page));
      await reads(option(page, "Resources"), new RegExp(`${verdict}$`));
      report(`An edit to a rule ${name}`, edits);
    });
  }
  root.stopServers();
  for (const [name, shape] of Object.entries(SHAPES)) await timePicture(name, shape);
} finally {
  await browser.close();
  root.remove();
}
