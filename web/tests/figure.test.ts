// The life of a first policy: declared, applied, looked at, tried on plans, and changed.

import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { after, test } from "node:test";
import { editor, eventually, launch, option, reads, visit } from "./support/browser";
import { Root } from "./support/root";

const POLICY = `package main

import "pravo.dev/pravo"

no_delete: pravo.#Policy & {
	description: "A plan may create and change. It may not delete."
	rule: {
		changes: [...{
			addr:   string
			mode:   string
			action: string
			if mode == "managed" && action == "delete" {
				error("\\(addr): delete is not allowed")
			}
		}]
	}
}
`;

const root = new Root("files");
const browser = await launch();
after(async () => {
  await browser.close();
  root.remove();
});

function declare(...names: string[]): void {
  const file = (name: string) =>
    `${name}: $files.#Resource.local_file & {filename: "${name}.txt", content: "${name}"}\n`;
  const head = 'package main\n\nimport loc "pravo.dev/providers/hashicorp/local"\n\n';
  root.write("main.cue", `${head}$files: loc.#Provider\n${names.map(file).join("")}`);
}

declare("key", "note");
root.write("policy.cue", POLICY);
root.seal();
root.run("apply --auto-approve");
declare("key", "note", "log");
root.run("plan --out add.plan");
root.run("apply add.plan");
const url = await root.serve();

test("the policy in force shows its version, digest, signer and runs", () =>
  visit(browser, url, async (page) => {
    await page.getByRole("link", { name: "Log" }).click();
    await page.keyboard.press("o");
    await reads(page.locator(".head p"), /^Every plan that changes a resource is held to these/);
    await reads(page.locator(".counts > div"), "In force 1", "Pending 0", "Applies judged 1");
    await reads(
      page.getByRole("listbox", { name: "Register" }),
      "A plan may create and change. It may not delete. no_delete in force v1 1 run",
    );
    await reads(
      page.locator(".detail > header"),
      "A plan may create and change. It may not delete. in force no_delete policy.cue line 5",
    );
    await reads(
      page.locator(".cells > div"),
      ...["Version v1", "Digest d0fce23004ba", "Signed by ada", /^Written (just now|.* ago)$/],
      ...["Judged 1 run", "Level deny", "On unknown refuse"],
    );

    const rule = page.getByRole("region", { name: "Policy in force" });
    await reads(rule.locator("header"), /v1 · policy.cue line 5 · 13 lines Try on plans$/);
    const lines = POLICY.trimEnd().split("\n").slice(4);
    assert.deepEqual(await rule.locator(".line code").allTextContents(), lines);
    await reads(rule.locator(".gutter"), ...lines.map((_, index) => String(index + 5)));

    await rule.getByText("The text that version 1 signed").click();
    await reads(rule.locator("details .line").nth(5), '6 error("\\(addr): delete is not allowed")');
    await reads(page.locator(".versions > li"), /^v1 first version signed by ada .* 1 run$/);
  }));

test("Try on plans opens the rule, and an edit changes the verdict", () =>
  visit(browser, url, async (page) => {
    await page.getByRole("link", { name: "Try on plans" }).click();
    await reads(option(page, "add.plan"), /holds$/);
    await reads(option(page, "Resources"), /holds$/);
    await reads(page.locator(".editor-pane footer code"), "sha256:d0fce23004ba");

    await editor(page).locator(".cm-line").nth(4).click();
    for (const key of [
      "End",
      "ArrowLeft",
      "ArrowLeft",
      "ArrowLeft",
      ...Array(6).fill("Backspace"),
    ]) {
      await page.keyboard.press(key);
    }
    await page.keyboard.type("create");
    await reads(option(page, "add.plan"), /1 finding, would be refused violated$/);
    await reads(option(page, "Resources"), /holds$/);
    await reads(page.locator(".cm-line-error"), 'error("\\(addr): delete is not allowed")');

    await option(page, "add.plan").click();
    await reads(page.locator(".results .findings li"), "log: delete is not allowed line 6");

    await page.reload();
    await reads(option(page, "add.plan"), /violated$/);
    await page.getByRole("button", { name: "Discard edits" }).click();
    await reads(option(page, "add.plan"), /holds$/);
    await reads(page.locator(".cm-line-error"));
  }));

test("an open page follows the policy through an edit, an apply and its removal", () =>
  visit(browser, url, async (page) => {
    const entry = option(page, "no_delete");
    const comeBack = () => page.evaluate(() => dispatchEvent(new Event("focus")));
    await reads(entry, /in force v1/);

    root.edit("policy.cue", 'action == "delete"', 'action == "replace"');
    await comeBack();
    await reads(entry, /pending v1/);
    await reads(page.locator(".counts > div"), "In force 1", "Pending 1", "Applies judged 1");
    const pending = page.getByRole("region", { name: "Pending change" });
    await reads(pending.locator(".removed, .added"), /^− .*"delete"/, /^\+ .*"replace"/);

    root.run("apply --auto-approve");
    await reads(entry, /in force v2 1 run/);
    await reads(page.locator(".versions > li"), /^v2 rule changed/, /^v1 first version/);

    root.write("policy.cue", "package main\n\nbroken: {");
    await comeBack();
    await reads(page.getByRole("note"), /^The root does not load.*policy.cue/);
    await reads(entry, /in force v2/);

    root.write("policy.cue", "package main\n");
    await comeBack();
    await reads(entry, /removing v2/);
    root.run("apply --auto-approve");
    await reads(entry, /removed v3/);

    root.stopServers();
    await comeBack();
    await eventually(async () => assert.match(await page.innerText("body"), /does not answer/));
  }));

test("a version that was altered raises a warning in place of the list", async () => {
  const objects = readdirSync(root.path("pravo.state/rec")).map((it) => `pravo.state/rec/${it}`);
  const first = objects.find((name) =>
    /"kind":"policies".*"previous":null/.test(readFileSync(root.path(name), "utf8")),
  );
  root.edit(first ?? assert.fail("no object holds the first version"), "not allowed", "allowed");
  await visit(browser, await root.serve(), async (page) => {
    await reads(page.getByRole("alert"), /fail verification.*rec\//);
    await reads(page.getByRole("region", { name: "Versions" }));
    assert.doesNotMatch(await page.innerText("body"), /No policy yet/);
  });
});
