// From an empty editor to a rule that works in the root, at a person's pace.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { after, test } from "node:test";
import type { Page } from "playwright-core";
import { editor, eventually, launch, option, reads, visit, writeRule } from "./support/browser";
import { Root } from "./support/root";
import { DEPLOYMENT } from "./support/shop";
import { comeBack, complete, drop, ruleText, type, verdicts } from "./support/studio";

const FILES = `package files

import "pravo.dev/providers/hashicorp/local"

$disk: local.#Provider
note: $disk.#Resource.local_file & {filename: "note.txt", content: "a", file_permission: "0600"}
`;
const OPEN_FILE = 'open: $disk.#Resource.local_file & {filename: "open.txt", content: "b"}\n';
const POLICY = `package files

import "pravo.dev/pravo"

small_steps: pravo.#Policy & {
	description: "No plan destroys much."
	rule: summary: destroy: <=8
}
`;
const LONG = "a_policy_with_a_name_that_is_longer_than_any_column_of_a_narrow_window";

const root = new Root("files");
root.write("main.cue", FILES);
root.write("policy.cue", POLICY);
root.seal();
root.run("apply --auto-approve");
const url = await root.serve();
const browser = await launch();
after(async () => {
  await browser.close();
  root.remove();
});

function studio(query: string, name: string, body: (page: Page) => Promise<void>): void {
  test(name, async () => {
    try {
      await visit(browser, `${url}&${query}`, body);
    } finally {
      root.write("policy.cue", POLICY);
      rmSync(root.path("more.cue"), { force: true });
    }
  });
}

const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });
const dialog = (page: Page) => page.getByRole("dialog", { name: "Copy as policy" });
const hasRule = (page: Page, text: string) =>
  eventually(async () => assert.equal(await ruleText(page), text));

async function copied(page: Page): Promise<string> {
  await reads(dialog(page).getByRole("status"), /^Copied/);
  return page.evaluate(() => navigator.clipboard.readText());
}

async function openCopy(page: Page): Promise<void> {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page, "Copy as policy").click();
}

studio(
  "ps=1&from=blank",
  "a typed rule is copied, pasted, and then refuses a plan",
  async (page) => {
    await editor(page).click();
    await type(page, "changes: [...{", "Enter");
    // These words are complete, so Enter starts a line although the list is open.
    await complete(page, "type: string", "string");
    await complete(page, "writes: bool", "bool");
    await type(
      page,
      'if writes and type == "local_file" {',
      "Enter",
      "after.file_permission: 0600",
    );
    const mend = async (hint: RegExp, wrong: string, right: string) => {
      await reads(page.getByRole("alert"), hint);
      await writeRule(page, (await ruleText(page)).replace(wrong, right));
    };
    await mend(/write `&&` in place of `and`/, " and ", " && ");
    await mend(/write "0600" for text/, "0600", '"0600"');
    await mend(/`after: file_permission:`/, "after.", "after: ");
    await reads(option(page, "Resources"), /holds$/);
    await hasRule(
      page,
      'changes: [...{\n\ttype: string\n\twrites: bool\n\tif writes && type == "local_file" {\n\t\tafter: file_permission: "0600"\n\t}\n}]',
    );

    await openCopy(page);
    await type(page, "note");
    await reads(dialog(page).getByRole("alert"), /already has note \(main.cue line 6\)/);
    assert.ok(await button(page, "Copy").isDisabled());
    await type(page, "Control+a", "guards.owner-only", "Tab");
    await page.keyboard.type("Mine alone.\n");
    root.write("more.cue", await copied(page));
    root.run("validate");
    assert.match(root.run("plan"), /guards."owner-only"/);
    root.run("apply --auto-approve");
    root.write("main.cue", FILES + OPEN_FILE);
    const refusal = root.run("plan --json", { exits: 5 });
    assert.match(refusal, /Mine alone/);

    root.write("main.cue", FILES);
    rmSync(root.path("more.cue"));
    await comeBack(page);
    await reads(
      dialog(page).getByRole("note"),
      /is taken. Version 1 is in force, and an apply would/,
    );
    root.run("apply --auto-approve");
  },
);

studio("ps=1&pol=small_steps", "a copy warns of its name, and keeps its terms", async (page) => {
  await page.getByLabel("Level").selectOption("dryrun");
  await openCopy(page);
  await reads(dialog(page).getByRole("note"), /small_steps is taken.* policy.cue line 5.*dryrun/);
  await type(page, "Enter", "Control+a");
  await reads(dialog(page).getByRole("status"), "");
  await type(page, "trial");
  await reads(dialog(page).getByRole("note"));
  await button(page, "Copy").click();
  const file = await copied(page);
  assert.match(file, /trial: .*description: "No plan destroys much.".*level: +"dryrun"/s);
  root.write("more.cue", file);
  root.run("validate");
  assert.equal(root.run("eval -e small_steps.level --raw").trim(), "deny");
});

studio("ps=1&from=blank", "a completion brings its declaration or its import", async (page) => {
  await writeRule(page, "changes: [...{}]");
  await type(page, "ArrowLeft", "ArrowLeft", "Enter");
  await complete(page, "wri", "writes");
  await type(page, "Enter");
  await complete(page, "if writ", "writes", "Tab");
  await complete(page, " && ty", "type");
  await complete(page, ' == "Deplo', "Deployment");
  await type(page, "End", " {", "Enter");
  await complete(page, "if after.spec.repl", "replicas");
  await type(page, " > 1 {", "Enter");
  await complete(page, "after: metadata: namesp", "namespace");
  await complete(page, ": strings.HasPre", "HasPrefix");
  await type(page, '("shop")');
  await hasRule(
    page,
    `import "strings"

changes: [...{
	after: _
	type: string
	writes: bool
	if writes && type == "Deployment" {
		if after.spec.replicas > 1 {
			after: metadata: namespace: strings.HasPrefix("shop")
		}
	}
}]`,
  );
  await reads(option(page, "Resources"), /holds$/);
});

studio("ps=1&from=blank", "a rule of the pack is completed, judged and copied", async (page) => {
  await editor(page).click();
  await complete(page, "policies.#KeepT", "#KeepTypes");
  await reads(page.getByRole("alert"), /#types: this parameter needs a value line 3$/);
  await complete(page, " & {#ty", "#types");
  await complete(page, ': ["local_f', "local_file");
  await reads(option(page, "Resources"), /holds$/);
  await openCopy(page);
  await page.keyboard.type("keep\n");
  root.write("more.cue", await copied(page));
  root.run("validate");
  assert.match(root.run("plan"), /keep/);
  const digest = createHash("sha256").update(root.run("eval -e keep.rule --raw")).digest("hex");
  await reads(page.locator(".editor-pane footer code"), `sha256:${digest.slice(0, 12)}`);
});

studio("ps=1&pol=small_steps", "a draft outlasts a tab, and changes to its rule", async (page) => {
  const second = await page.context().newPage();
  await second.goto(page.url());
  await editor(second).waitFor();
  await editor(page).click();
  await type(page, "Control+End", "summary: add: <=3");
  await page.getByLabel("Level").selectOption("warn");
  await second.getByLabel("On unknown").selectOption("recheck");
  const draft = "summary: {\n\tdestroy: <=8\n}\nsummary: add: <=3";
  await hasRule(second, draft);
  await second.close();
  await page.reload();
  await hasRule(page, draft);
  await reads(page.locator(".editor-pane option:checked"), "warn", "recheck");

  await page.getByRole("link", { name: "Policies" }).click();
  await reads(option(page, "small_steps"), /small_steps draft in force/);
  await page.getByRole("link", { name: "Open it in the studio" }).click();

  const notice = page.locator(".editor-pane").getByRole("note");
  root.edit("policy.cue", "<=8", "<=2");
  await comeBack(page);
  await notice.getByText("What changed").click();
  await reads(notice.locator(".removed, .added"), /<=8/, /<=2/);
  await hasRule(page, draft);
  await button(page, "Keep the draft").click();
  await reads(notice);

  root.write("policy.cue", "package files\n");
  await comeBack(page);
  await reads(notice, /began from is gone/);
  await hasRule(page, draft);

  await openCopy(page);
  await button(page, "Copy to replace it").click();
  root.write("policy.cue", await copied(page));
  await button(page, "Close").click();
  await comeBack(page);
  await button(page, "Go on from the declared rule").click();
  await reads(page.locator(".editor-pane option:checked"), "warn", "recheck");
  await reads(button(page, "Discard edits"));
});

studio("pol=small_steps", "a policy in two files is shown whole", async (page) => {
  root.write(
    "more.cue",
    'package files\n\nsmall_steps: {level: "dryrun", rule: summary: add: 1}\n',
  );
  await comeBack(page);
  await reads(page.locator(".part"), "policy.cue line 5", "more.cue line 3");
  await reads(page.getByRole("note"), /from deny to dryrun/, /in 2 places.* level dryrun/);
  await page.getByText("The rule that they make together").click();
  await reads(page.locator("details[open] .code"), /add: 1.*destroy: <=8/);
});

studio("ps=1&from=images", "dropped files are ranked, replaced and removed", async (page) => {
  const good = DEPLOYMENT.replace("docker.io", "registry.example.com");
  await drop(page, ["bad.yaml", DEPLOYMENT], ["a.txt", "a"], ["good.yaml", good], ["b.txt", "b"]);
  await reads(verdicts(page), /^bad.yaml .*violated$/, /^Resources/, /^good.yaml .*holds$/);
  await reads(page.locator(".total"), "3 inputs: 1 violated, 2 hold");
  await reads(page.getByRole("alert"), /^a.txt is not/, /^b.txt is not/);

  await drop(page, ["bad.yaml", good]);
  await reads(page.locator(".total"), "3 inputs: 3 hold");
  await reads(page.getByRole("note"), "bad.yaml replaced the earlier file of that name.");
  await button(page, "Remove").click();
  await reads(verdicts(page), /^Resources/, /^good.yaml/);
  await page.reload();
  await reads(verdicts(page), /^Resources/, /^good.yaml/);
  await reads(page.getByRole("note"));
});

/** The texts that their box or the window cuts off. */
function cutOff(page: Page): Promise<string[]> {
  const shown = ".chip, .title, .words, .total, code:not(.line code), h2, h3, button, .field";
  return page.locator("main").evaluate((main, shown) => {
    const isCut = (element: Element) => {
      const { left, right, width } = element.getBoundingClientRect();
      const row = element.closest("[role=option]");
      const spills = row !== null && row.scrollHeight > row.clientHeight + 1;
      const isClipped = element.scrollWidth > element.clientWidth + 1;
      return width > 0 && (left < 0 || right > innerWidth || isClipped || spills);
    };
    return [...main.querySelectorAll(shown)].filter(isCut).map((it) => it.textContent ?? "");
  }, shown);
}

studio("ps=1&from=images", "nothing is cut in a narrow window", async (page) => {
  root.write("more.cue", POLICY.replace("small_steps", LONG));
  await comeBack(page);
  await drop(page, [`${LONG}.yaml`, DEPLOYMENT]);
  const look = async () => {
    for (const width of [800, 420]) {
      await page.setViewportSize({ width, height: 860 });
      await eventually(async () => assert.deepEqual(await cutOff(page), []));
    }
  };
  await reads(verdicts(page).first(), /violated$/);
  await look();
  await button(page, "Copy as policy").click();
  await page.keyboard.insertText(LONG);
  await button(page, "Copy to replace it").waitFor();
  await look();
  await button(page, "Close").click();
  await page.getByRole("link", { name: "Policies" }).click();
  await option(page, LONG).click();
  await look();
});

studio("ps=1&from=images", "files that a restart has lost are named", async (page) => {
  await drop(page, ["web.yaml", DEPLOYMENT]);
  await option(page, "web.yaml").waitFor();
  root.stopServers();
  await page.goto(`${await root.serve("--port", new URL(url).port)}&ps=1`);
  await reads(page.getByRole("note"), /started again, and no longer has .*web.yaml/);
  await button(page, "Dismiss").click();
  await page.reload();
  await reads(verdicts(page), /^Resources/);
  await reads(page.getByRole("note"));
});
