// An estate of several teams, with quoted and long names, more records than fit a page, and a log
// in which a refresh and a move follow the last real change.

import { Root } from "./root";

export const LONG = "quarterly-revenue-recognition-export-for-the-external-auditors";

const MAIN = `package campus

import (
	"list"
	"pravo.dev/pravo"
	"pravo.dev/providers/hashicorp/local"
)

$disk: local.#Provider
#File: $disk.#Resource.local_file & {file_permission: *"0640" | string}

network: core: #File & {filename: "out/core", content: "10.0.0.0/16"}
network: dns: #File & {filename: "out/dns", content: network.core.id}

teams: billing: {
	database: #File & {filename: "out/database", content: "version 15 in \\(network.core.id)"}
	for n in list.Range(1, 13, 1) {
		"web-\\(n)": #File & {filename: "out/web-\\(n)", content: database.filename}
	}
	"${LONG}": #File & {filename: "out/export", content: database.filename}
}
teams: search: {
	for n in list.Range(1, 43, 1) {
		"shard-\\(n)": #File & {filename: "out/shard-\\(n)", content: "shard"}
	}
	index: #File & {filename: "out/index", content: network.dns.filename}
}
motd: #File & {filename: "out/motd", content: "hello"}
scratch: #File & {filename: "out/scratch", content: "notes"}

files_are_for_their_owner_and_group_and_nobody_else: pravo.#Policy & {
	description: "Files are for their owner and group alone."
	level:       "warn"
	rule: changes: [...{type: string, writes: bool, if writes && type == "local_file" {after: file_permission: =~"0$"}}]
}
small_steps: pravo.#Policy & {rule: summary: destroy: <=80}
`;

export function campus(): Root {
  const root = new Root("campus-of-the-northern-region");
  root.write("main.cue", MAIN);
  root.seal("grace");
  root.run("apply --auto-approve --reason", { more: ["Open the campus"] });

  root.actAs("grace");
  root.edit("main.cue", '"hello"', '"welcome"');
  root.run("apply --auto-approve --no-color --reason", { more: ["A warmer greeting"] });

  root.actAs("ada");
  root.edit("main.cue", "<=80", "<=70");
  root.edit("main.cue", '"welcome"', '"welcome", $lifecycle: prevent_destroy: true');
  root.run("apply --auto-approve --refresh");
  root.run("state mv motd greeting");
  root.edit("main.cue", "motd: #File", "greeting: #File");

  root.edit("main.cue", "version 15", "version 16");
  root.edit(
    "main.cue",
    /^scratch: .*/m,
    'backup: #File & {filename: "out/backup", content: teams.search.index.id}',
  );
  root.edit(
    "main.cue",
    'content: "shard"}',
    'content: "shard", if n > 30 {file_permission: "0644"}}',
  );
  root.run(`plan --out upgrade-the-billing-database-and-open-the-newer-shards.plan`);
  root.run("plan --store --reason", { more: ["Upgrade the database"] });
  return root;
}
