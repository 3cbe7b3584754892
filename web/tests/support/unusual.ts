// A stored plan with one of everything that a reviewer must not miss.

import { Root } from "./root";

const HEAD = `package shop

import (
	"strings"
	"list"

	"pravo.dev/pravo"
	"pravo.dev/providers/hashicorp/local"
	"pravo.dev/providers/hashicorp/random"
)

$disk:   local.#Provider
$random: random.#Provider
#File:   $disk.#Resource.local_file

_stage:    *"dev" | string @tag(stage)
_settings: strings.Join([for n in list.Range(0, 1000, 1) {"setting \\(n)\\n"}], "")
stage:     pravo.#Output & {value: _stage}

two_people: pravo.#Policy & {
	description: "Whatever destroys something needs two approvals."
	rule: {
		summary: destroy: int
		if summary.destroy > 0 {approvals: min: 2}
	}
}
`;

const BEFORE = `
small_steps: pravo.#Policy & {rule: summary: destroy: <=8}

ledger: #File & {filename: "out/ledger.csv", content: "date,amount\\n", $lifecycle: prevent_destroy: true}
notice: #File & {filename: "out/notice.txt", content: "Open late\\n"}
config: #File & {filename: "out/shop.conf", content: _settings}
salt:   $random.#Resource.random_id & {byte_length: 4, $lifecycle: create_before_destroy: true}
`;

const AFTER = `
small_steps: pravo.#Policy & {level: "warn", rule: summary: destroy: <=8}

welcome: #File & {filename: "out/notice.txt", content: "Open late\\n", $from: "notice"}
config:  #File & {filename: "out/shop.conf", content: strings.Replace(_settings, " 900\\n", " 900\\r\\n", 1)}
salt:    $random.#Resource.random_id & {byte_length: 6, $lifecycle: create_before_destroy: true}
port:    $random.#Resource.random_integer & {min: 1024, max: 9999, $import: "8080,1024,9999"}
`;

export function unusual(): { root: Root; id: string } {
  const root = new Root("shop");
  root.write("shop.cue", HEAD + BEFORE);
  root.seal();
  root.run("apply --auto-approve");
  root.write("shop.cue", HEAD + AFTER);
  const planned = root.run("plan --store --json -t stage=prod --reason", { more: ["A new start"] });
  const { id } = JSON.parse(planned).stored;
  root.run(`plan approve ${id}`);
  return { root, id };
}
